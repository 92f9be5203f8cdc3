/** Which other origins' scripts may call a route. The gateway answers their preflight requests itself. */
export interface Cors {
  /** `*` alone for any origin. Otherwise in lower case, and a `*` in one stands for one or more labels. */
  origins: string[];
  credentials: boolean;
  /** These three are lists with commas, or `*` for any. */
  methods: string;
  headers: string;
  exposedHeaders?: string;
  maxAgeSeconds: number;
  /**
   * It behaves as in ingress-nginx. The `*` of an origin is exactly one label, the lists are sent as they are, and the
   * instance answers an origin that is not allowed.
   */
  likeNginx?: boolean;
}

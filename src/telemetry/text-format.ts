// Prometheus's text format. It is written here, and not by prom-client, so that a scrape can be rendered a few
// revisions at a time. prom-client renders at least a whole metric in one go, and no request is served meanwhile.

export const METRICS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

export interface Metric {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
}

/** The lines that come before a metric's samples. */
export function header({ name, type, help }: Metric): string {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
}

/** Nothing is escaped, so a value must be a Kubernetes name or one of our own constants. */
export function label(name: string, value: string): string {
  return `${name}="${value}"`;
}

/** `labels` is the result of `label`, or several with commas between them. */
export function sample(name: string, labels: string, value: number): string {
  return labels ? `${name}{${labels}} ${value}\n` : `${name} ${value}\n`;
}

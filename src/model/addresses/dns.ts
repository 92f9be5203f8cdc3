/** One label of a DNS name as Kubernetes has it (RFC 1123), as the source of a pattern. */
export const DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
export const LONGEST_DNS_LABEL = 63;
/** The same for a whole name, which is how Kubernetes names most objects. */
export const DNS_NAME = `${DNS_LABEL}([.]${DNS_LABEL})*`;

const WHOLE_LABEL = new RegExp(`^${DNS_LABEL}$`);

export function isDnsLabel(text: string): boolean {
  return text.length <= LONGEST_DNS_LABEL && WHOLE_LABEL.test(text);
}

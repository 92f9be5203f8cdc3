// The kinds of password hash that htpasswd files hold, and that nginx reads.

const SCHEMES = {
  bcrypt: /^\$2[aby]\$(?<cost>0[4-9]|[1-3]\d)\$[./A-Za-z\d]{53}$/,
  md5: /^\$(?:apr)?1\$[^$]{0,8}\$[./A-Za-z\d]{22}$/,
  "sha-crypt": /^\$[56]\$(?:rounds=(?<rounds>\d+)\$)?[^$]{0,16}\$(?:[./A-Za-z\d]{43}){1,2}$/,
  sha1: /^\{S?SHA\}[+/A-Za-z\d]{27,200}={0,2}$/,
  plain: /^\{PLAIN\}./,
  des: /^[./A-Za-z\d]{13}$/,
};

export type Scheme = keyof typeof SCHEMES;

/** One thread checks the passwords of all routes, and either of these takes it a few seconds. */
const MAX_BCRYPT_COST = 15;
const MAX_ROUNDS = 1_000_000;

export function schemeOf(hash: string): Scheme | undefined {
  return (Object.keys(SCHEMES) as Scheme[]).find((scheme) => SCHEMES[scheme].test(hash));
}

/** Why no password can be checked against this hash, if that is so. The text holds nothing of the hash. */
export function hashFault(hash: string): string | undefined {
  const scheme = schemeOf(hash);
  if (scheme === undefined) return "has no password hash of a known kind";
  const { cost = 0, rounds = 0 } = SCHEMES[scheme].exec(hash)?.groups ?? {};
  if (Number(cost) > MAX_BCRYPT_COST) return `has a bcrypt cost above ${MAX_BCRYPT_COST}`;
  return Number(rounds) > MAX_ROUNDS ? `has more than ${MAX_ROUNDS} rounds` : undefined;
}

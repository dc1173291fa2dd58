import { MASK } from '../spec/access-values.ts';

const MAX_LINE_LENGTH = 500;

/** What looks like a credential, whoever wrote it. The first group stays. */
const CREDENTIALS = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  // The end of a key whose beginning was too old to be read.
  /( |^)[\w+/=]+(?=\n.*-----END [A-Z ]*PRIVATE KEY-----)/gm,
  /()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/g,
  /()\bkeelson_[\w-]{43}/g,
  /(\b(?:Bearer|Basic) )[\w+/=.~-]{12,}/g,
  /(:\/\/[^\s/@:]*:)[^\s/]+(?=@)/g,
  /((?:password|passphrase|[-_]secret|token|signature|(?:access|api|secret)[-_]?key)\\?"?(?:=|": ?)\\?"?)[^\s"\\&,]+/gi,
  // As YAML has it. What follows "token:" in a sentence is a short word.
  /((?:password|passphrase): "?|(?:secret|token|(?:access|api|secret)[-_]?key): "?(?=[\w+/=.~-]{16}))[^\s"\\,]+/gi,
  // An ingress controller logs the queries of other people's requests.
  /("[A-Z]{3,7} \/[^\s?"]*\?)[^\s"]+/g,
];

/** A line of a key, or a whole one in base64. A digest has no capitals, and a long path has other signs. */
function withoutBase64(text: string): string {
  return text.replace(/[A-Za-z\d+/]{64,}={0,2}/g, (run) => (/[A-Z]/.test(run) ? MASK : run));
}

export function withoutCredentials(text: string): string {
  return withoutBase64(CREDENTIALS.reduce((result, pattern) => result.replace(pattern, `$1${MASK}`), text));
}

/** `redact` takes out the secrets that Keelson knows. Lines are cut only afterwards, so that none is left in part. */
export function fitToShow(text: string, redact: (text: string) => string): string {
  const lines = withoutCredentials(redact(text)).split('\n');
  return lines.map((line) => line.slice(0, MAX_LINE_LENGTH)).join('\n');
}

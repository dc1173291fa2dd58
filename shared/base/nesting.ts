// Reads YAML and JSON that someone else wrote. Parsing ends at the first level too many: to build the whole of such a
// text takes seconds and hundreds of megabytes, and whatever walks the result overflows the stack.
import {
  Composer,
  CST,
  type Document,
  type DocumentOptions,
  Lexer,
  type ParseOptions,
  Parser,
  type SchemaOptions,
  YAMLParseError,
} from 'yaml';

/** Ten times what the deepest CRDs need, and few enough for recursive code. */
export const MAX_NESTING = 500;
export const NESTED_TOO_DEEPLY = `nested deeper than the limit of ${MAX_NESTING} levels`;

type YamlOptions = Omit<ParseOptions, 'prettyErrors'> & DocumentOptions & SchemaOptions;

class TooDeep extends Error {}

function* tokensOf(text: string, parser: Parser): Generator<CST.Token> {
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    const { stack } = parser;
    if (stack.length > MAX_NESTING && stack.filter(CST.isCollection).length > MAX_NESTING)
      throw new TooDeep();
  }
  yield* parser.end();
}

/** Each bracket that closes nothing would become an error of its own, with a stack trace. */
function* untilError(tokens: Iterable<CST.Token>): Generator<CST.Token> {
  for (const token of tokens) {
    yield token;
    if (token.type === 'error') return;
  }
}

/** At least one, which is empty for an empty text. Too many levels are among its `errors`, like any fault of syntax. */
export function readYamlDocuments(
  text: string,
  options: YamlOptions = {},
): [Document.Parsed, ...Document.Parsed[]] {
  const parser = new Parser(options.lineCounter?.addNewLine);
  const compose = (tokens: Iterable<CST.Token>): [Document.Parsed] =>
    [...new Composer(options).compose(tokens, true, text.length)] as [Document.Parsed];
  options.lineCounter?.addNewLine(0);
  try {
    return compose(untilError(tokensOf(text, parser)));
  } catch (error) {
    if (!(error instanceof TooDeep)) throw error;
    const [empty] = compose([]);
    empty.errors.push(
      new YAMLParseError([parser.offset - 1, parser.offset], 'RESOURCE_EXHAUSTION', 'Too deep'),
    );
    return [empty];
  }
}

/** A second document is an error. */
export function readYamlDocument(text: string, options: YamlOptions = {}): Document.Parsed {
  const [document, second] = readYamlDocuments(text, options);
  if (second)
    document.errors.push(
      new YAMLParseError([second.range[0], second.range[1]], 'MULTIPLE_DOCS', 'Two documents'),
    );
  return document;
}

export function isTooDeep({ errors }: Document): boolean {
  return errors.some(({ code }) => code === 'RESOURCE_EXHAUSTION');
}

/** Looks at the brackets alone, and leaves all other faults to `JSON.parse`. */
export function isJsonTooDeep(text: string): boolean {
  let depth = 0;
  let isInString = false;
  for (let index = 0; index < text.length && depth <= MAX_NESTING; index++) {
    const character = text[index];
    if (character === '\\') index++;
    else if (character === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (character === '[' || character === '{') depth++;
    else if (character === ']' || character === '}') depth--;
  }
  return depth > MAX_NESTING;
}

// Refuses text that is not YAML or is past a limit, in words that never quote it.

import { CST, type Document, type ErrorCode, Lexer, LineCounter } from 'yaml';
import { readYamlDocuments } from '../base/nesting.ts';
import {
  MAX_DEPTH,
  MAX_EXPANDED_VALUES,
  MAX_SPEC_BYTES,
  TOO_DEEP,
  TOO_LARGE,
  TOO_MANY_VALUES,
} from './limits.ts';

const INDENTATION = 'Check the indentation here and on the line above, and quote a value that holds ": ".';
export const QUOTE_IT = 'Put a value that starts with a special character in quotes.';

// The library's own messages quote the source, which may be a secret.
const SYNTAX_ADVICE: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'This line is indented with a tab. Use spaces.',
  BAD_INDENT: 'The indentation does not line up, or a bracket above is not closed.',
  BLOCK_AS_IMPLICIT_KEY: INDENTATION,
  MULTILINE_IMPLICIT_KEY: 'A key needs a colon and a space after it. Check the indentation too.',
  MISSING_CHAR: 'A quote, bracket, comma, colon or dash is missing, or the indentation is off.',
  BAD_DQ_ESCAPE: 'A backslash between double quotes starts an escape. Use single quotes.',
  BAD_SCALAR_START: QUOTE_IT,
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

/** Ends the reading of a document. */
export class DocumentError extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.name = 'DocumentError';
    this.line = line;
  }
}

function refuseForeignText(text: string): void {
  for (const [index, line] of text.split('\n').entries()) {
    if (line.includes('\0'))
      throw new DocumentError(index + 1, 'This is not UTF-8 text. Save the file as UTF-8.');
    if (line.startsWith('```'))
      throw new DocumentError(index + 1, 'This is a Markdown code fence. Remove it.');
    if (/^[ -]*(\w[\w-]*:)?[\u00a0\u2000-\u200b\u3000]/.test(line)) {
      throw new DocumentError(
        index + 1,
        'This line has a no-break or other special space. Use plain spaces.',
      );
    }
  }
}

/** The parser notices one only where it ends, which is on a later line. */
function firstUnclosed(text: string): { line: number; what: string } | undefined {
  const brackets: { line: number; what: string }[] = [];
  let [line, previous] = [1, ''];
  for (const token of new Lexer().lex(text)) {
    const type = previous === CST.SCALAR ? '' : (CST.tokenType(token) ?? '');
    previous = token;
    if (type.endsWith('quoted-scalar') && (token.length < 2 || token.at(-1) !== token[0]))
      return { line, what: 'quote' };
    if (type === 'flow-error-end') break;
    if (/^flow-(map|seq)-start$/.test(type)) brackets.push({ line, what: 'bracket' });
    if (/^flow-(map|seq)-end$/.test(type)) brackets.pop();
    line += token.split('\n').length - 1;
  }
  return brackets.at(-1);
}

/** What follows a document's first syntax error is mostly its echo, so only that one is reported. */
function refuseSyntaxErrors(text: string, documents: Document.Parsed[], lines: LineCounter): void {
  const first = documents.flatMap((document) => document.errors)[0];
  if (!first) return;
  const unclosed = firstUnclosed(text);
  if (unclosed && unclosed.line <= lines.linePos(first.pos[0]).line)
    throw new DocumentError(
      unclosed.line,
      `Not valid YAML. The ${unclosed.what} that opens on this line is not closed.`,
    );
  const advice = SYNTAX_ADVICE[first.code] ?? `${INDENTATION} ${QUOTE_IT}`;
  throw new DocumentError(lines.linePos(first.pos[0]).line, `Not valid YAML. ${advice}`);
}

/** The lexer is many times faster than the parser, which would spend seconds on such text before failing. */
function refuseExcess(text: string): void {
  let line = 1;
  let depth = 0;
  /** Those that open on one line, as in `- - - x`. */
  let blocks = 0;
  let values = 0;
  let previous = '';
  for (const token of new Lexer().lex(text)) {
    const type = previous === CST.SCALAR ? 'content' : (CST.tokenType(token) ?? '');
    previous = token;
    if (/^flow-(map|seq)-start$/.test(type)) depth += 1;
    if (/^flow-(map|seq)-end$/.test(type)) depth -= 1;
    if (type === 'newline') blocks = 0;
    if (depth === 0 && type.endsWith('-ind')) blocks += 1;
    if (/(scalar|alias|start)$/.test(type)) values += 1;
    if (depth < 0) throw new DocumentError(line, `Not valid YAML. This bracket closes nothing. ${QUOTE_IT}`);
    if (Math.max(depth, blocks) > MAX_DEPTH) throw new DocumentError(line, TOO_DEEP);
    if (values > MAX_EXPANDED_VALUES) throw new DocumentError(line, TOO_MANY_VALUES);
    line += token.split('\n').length - 1;
  }
}

export function parseYaml(source: string): { documents: Document.Parsed[]; lines: LineCounter } {
  if (new TextEncoder().encode(source).length > MAX_SPEC_BYTES) throw new DocumentError(1, TOO_LARGE);
  const text = source.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  refuseForeignText(text);
  refuseExcess(text);

  const lines = new LineCounter();
  const options = { lineCounter: lines, schema: 'core', merge: false, uniqueKeys: false };
  const documents = readYamlDocuments(text, options);
  refuseSyntaxErrors(text, documents, lines);

  return { documents, lines };
}

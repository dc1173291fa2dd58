// What makes CodeMirror an editor of specs.
import type { CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { yaml, yamlLanguage } from '@codemirror/lang-yaml';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { lintGutter } from '@codemirror/lint';
import type { Extension, Text } from '@codemirror/state';
import { EditorView, hoverTooltip, type Tooltip } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { basicSetup } from 'codemirror';
import {
  blocksAround,
  fieldsOf,
  helpFor,
  type JsonSchema,
  KEY_LINE,
  schemaAt,
  valuesOf,
} from './schema-help.ts';

/** From the page's own variables, so that it follows light and dark. */
const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: 'var(--accent)' },
  { tag: tags.comment, color: 'var(--dimmed)', fontStyle: 'italic' },
]);

function placeAt(
  doc: Text,
  position: number,
): { blocks: string[]; key: string; from: number; isValue: boolean } {
  const line = doc.lineAt(position);
  const [head = '', indent = '', key = '', colon] = KEY_LINE.exec(line.text) ?? [];
  const blocks = blocksAround(doc.sliceString(0, line.from).split('\n'), indent.length);
  return {
    blocks,
    key,
    from: line.from + indent.length,
    isValue: colon !== undefined && position >= line.from + head.length,
  };
}

function complete(schema: JsonSchema, context: CompletionContext): CompletionResult | null {
  const word = context.matchBefore(/[\w.-]*/);
  const { blocks, key, from, isValue } = placeAt(context.state.doc, context.pos);
  if (!word || (word.text === '' && !context.explicit) || (!isValue && word.from !== from)) return null;
  const here = schemaAt(schema, isValue ? [...blocks, key] : blocks);
  const fields = fieldsOf(isValue ? undefined : here).map(([label, field]) => ({
    label,
    apply: `${label}: `,
    info: helpFor(field),
  }));
  return {
    from: word.from,
    options: [...fields, ...valuesOf(here).map((label) => ({ label }))],
    validFor: /^[\w.-]*$/,
  };
}

function explain(schema: JsonSchema, doc: Text, position: number): Tooltip | null {
  const { blocks, key, from, isValue } = placeAt(doc, position);
  const field = key && !isValue && position >= from ? schemaAt(schema, [...blocks, key]) : undefined;
  if (!field?.description) return null;
  const dom = Object.assign(document.createElement('div'), {
    className: 'field-help',
    textContent: helpFor(field),
  });
  return { pos: from, end: from + key.length, above: true, create: () => ({ dom }) };
}

export function specExtensions(schema: JsonSchema): Extension[] {
  return [
    basicSetup,
    yaml(),
    syntaxHighlighting(COLOURS),
    lintGutter(),
    yamlLanguage.data.of({ autocomplete: (context: CompletionContext) => complete(schema, context) }),
    hoverTooltip((view, position) => explain(schema, view.state.doc, position)),
    EditorView.contentAttributes.of({ 'aria-label': 'Spec', tabindex: '0' }),
  ];
}

import './editor.css';
import { setDiagnostics } from '@codemirror/lint';
import { Annotation, Prec } from '@codemirror/state';
import { EditorView, keymap } from '@codemirror/view';
import { type ReactNode, type RefObject, useEffect, useEffectEvent, useLayoutEffect, useRef } from 'react';
import type { DraftOutcome } from '../../shared/contract/console.ts';
import { specExtensions } from './extensions.ts';
import type { JsonSchema } from './schema-help.ts';

/** Marks a change that the page made, and not the user. */
const FROM_OUTSIDE = Annotation.define<true>();

function lineIn({ state: { doc } }: EditorView, number: number): { from: number; to: number } {
  const { from, to } = doc.line(Math.min(number, doc.lines));
  return { from, to };
}

export function goToLine(view: EditorView | null, number: number): void {
  if (!view) return;
  const { from, to } = lineIn(view, number);
  view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
  view.focus();
}

interface Props {
  view: RefObject<EditorView | null>;
  schema: JsonSchema;
  text: string;
  problems?: DraftOutcome['problems'];
  onChange(text: string): void;
  onPlan(): void;
}

/** Tab leaves it, as anywhere else. */
export function Editor({ view, schema, text, problems, onChange, onPlan }: Props): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const changed = useEffectEvent(onChange);
  const plan = useEffectEvent(onPlan);
  const firstText = useEffectEvent(() => text);
  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: frame.current ?? undefined,
      doc: firstText(),
      extensions: [
        specExtensions(schema),
        Prec.highest(keymap.of([{ key: 'Mod-Enter', run: () => plan() === undefined }])),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((each) => each.annotation(FROM_OUTSIDE)))
            changed(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [view, schema]);

  // Before the next key, or that would be taken for a difference and undone.
  useLayoutEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== text)
      view.current?.dispatch({
        changes: { from: 0, to: doc.length, insert: text },
        annotations: FROM_OUTSIDE.of(true),
      });
  }, [view, text]);

  useEffect(() => {
    const editor = view.current;
    if (!editor) return;
    const own = (problems ?? []).filter(({ file }) => !file);
    editor.dispatch(
      setDiagnostics(
        editor.state,
        own.map(({ line, severity, message }) => ({ ...lineIn(editor, line), severity, message })),
      ),
    );
  }, [view, problems]);
  return <div ref={frame} className="editor" />;
}

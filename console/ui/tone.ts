export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'idle';

/** A state in a word or two, with the tone that draws it. */
export interface Standing {
  tone: Tone;
  text: string;
}

import { readdirSync, readFileSync } from 'node:fs';

export const read = (path: string): string => readFileSync(path, 'utf8');

export function filesIn(folder: string, name: RegExp): string[] {
  return readdirSync(folder, { recursive: true })
    .map((path) => `${folder}/${path}`)
    .filter((path) => name.test(path));
}

export const PAGES = ['README.md', ...filesIn('docs', /\.md$/)];

export const proseOf = (page: string): string => read(page).replace(/^```.*?^```/gms, '');

/** A page's fenced blocks, in order. */
export function blocksOf(page: string): { language: string; text: string }[] {
  return [...read(page).matchAll(/^```(\w*)\n(.*?)^```/gms)].map(([, language, text]) => ({
    language,
    text,
  }));
}

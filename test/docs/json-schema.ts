import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { parse } from 'yaml';

const ajv = new Ajv({
  allErrors: true,
  allowUnionTypes: true,
  allowMatchingProperties: true,
  keywords: ['doNotSuggest'],
});
const validate = ajv.compile(JSON.parse(readFileSync('schema.json', 'utf8')));

/** The places that an editor would mark, by the committed schema. */
export function markedIn(text: string): string[] {
  validate(parse(text, { merge: true, uniqueKeys: false }));
  const places = (validate.errors ?? []).map(({ instancePath, params }) =>
    [instancePath, params.additionalProperty ?? params.missingProperty ?? []].flat().join('/'),
  );
  return [...new Set(places)];
}

import { randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { decrypt, encrypt, labelOf, type SealContext } from '../base/cipher.ts';
import { readStored, type StoredForm, storedForm } from '../format/forms.ts';
import { FORMAT_VERSION, formatOf } from '../format/migrations.ts';

/** KMS, or a key file. */
export interface DataKeys {
  generate(context: SealContext): Promise<{ key: Uint8Array; wrapped: Uint8Array }>;
  unwrap(wrapped: Uint8Array, context: SealContext): Promise<Uint8Array>;
}

/** S3, or a directory. */
export interface Blobs {
  put(name: string, content: Uint8Array): Promise<void>;
  get(name: string): Promise<Uint8Array>;
  delete(name: string): Promise<void>;
  list(): AsyncIterable<{ name: string; storedAt: number }>;
}

/** It has a format of its own, since an item that holds it can be migrated by a role that may not open it. */
const envelopeSchema = z.object({ wrappedKey: z.string(), format: z.number().optional() });
export const sealedSchema = z.union([
  envelopeSchema.extend({ data: z.string() }),
  envelopeSchema.extend({ blob: z.string() }),
]);
export type Sealed = z.infer<typeof sealedSchema>;

const sealedItemSchema = z.object({ pk: z.string(), sk: z.string(), sealed: sealedSchema });
export type SealedItem = z.infer<typeof sealedItemSchema>;
export const SEALED_ITEM = storedForm('sealedItem', sealedItemSchema);

/** Leaves room in DynamoDB's 400 KB for base64 and the item's other attributes. */
const MAX_INLINE_BYTES = 200_000;

function cached<Value>(cache: Map<string, Value>, key: string, make: () => Value): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** Envelope encryption of JSON values. It remembers data keys, so make one per step or request. */
export class Vault {
  private readonly generated = new Map<string, ReturnType<DataKeys['generate']>>();
  private readonly unwrapped = new Map<string, Promise<Uint8Array>>();

  constructor(
    private readonly dataKeys: DataKeys,
    private readonly blobs: Blobs,
  ) {}

  async seal(value: unknown, context: SealContext): Promise<Sealed> {
    const { key, wrapped } = await cached(this.generated, labelOf(context), () =>
      this.dataKeys.generate(context),
    );
    const envelope = { wrappedKey: Buffer.from(wrapped).toString('base64'), format: FORMAT_VERSION };
    const data = encrypt(key, gzipSync(JSON.stringify(value)), context);
    if (data.length <= MAX_INLINE_BYTES) return { ...envelope, data: data.toString('base64') };
    const blob = `${labelOf(context)}/${randomUUID()}`;
    await this.blobs.put(blob, data);
    return { ...envelope, blob };
  }

  async open<Value>(sealed: Sealed, context: SealContext, form: StoredForm<Value>): Promise<Value> {
    const key = await cached(this.unwrapped, `${labelOf(context)}/${sealed.wrappedKey}`, () =>
      this.dataKeys.unwrap(Buffer.from(sealed.wrappedKey, 'base64'), context),
    );
    const data = 'blob' in sealed ? await this.blobs.get(sealed.blob) : Buffer.from(sealed.data, 'base64');
    return readStored(form, JSON.parse(gunzipSync(decrypt(key, data, context)).toString()), formatOf(sealed));
  }

  /** Call it when the item that held `sealed` is deleted. */
  async discard(sealed: Sealed | undefined): Promise<void> {
    if (sealed && 'blob' in sealed) await this.blobs.delete(sealed.blob);
  }
}

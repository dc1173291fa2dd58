import { DecryptCommand, GenerateDataKeyCommand, type KMSClient } from '@aws-sdk/client-kms';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3';
import type { Blobs, DataKeys } from '../../../shared/store/vault.ts';

function answered<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new Error(`AWS answered without ${what}.`);
  return value;
}

/** The seal's context is KMS's encryption context, which is what the roles are limited by. */
export function kmsDataKeys(client: KMSClient, KeyId: string): DataKeys {
  return {
    generate: async (EncryptionContext) => {
      const { Plaintext, CiphertextBlob } = await client.send(
        new GenerateDataKeyCommand({ KeyId, KeySpec: 'AES_256', EncryptionContext }),
      );
      return { key: answered(Plaintext, 'a data key'), wrapped: answered(CiphertextBlob, 'a wrapped key') };
    },
    unwrap: async (CiphertextBlob, EncryptionContext) => {
      const { Plaintext } = await client.send(
        new DecryptCommand({ KeyId, CiphertextBlob, EncryptionContext }),
      );
      return answered(Plaintext, 'a data key');
    },
  };
}

export function bucketBlobs(client: S3Client, Bucket: string): Blobs {
  return {
    put: async (Key, Body) => {
      await client.send(new PutObjectCommand({ Bucket, Key, Body }));
    },
    get: async (Key) => {
      const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }));
      return answered(Body, 'the object').transformToByteArray();
    },
    delete: async (Key) => {
      await client.send(new DeleteObjectCommand({ Bucket, Key }));
    },
    async *list() {
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket })) {
        for (const { Key, LastModified } of Contents)
          yield { name: answered(Key, 'a key'), storedAt: answered(LastModified, 'a time').getTime() };
      }
    },
  };
}

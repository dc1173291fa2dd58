import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import {
  isAmong,
  type SecretStore,
  type StoredSecret,
  spelled,
} from '../../../shared/contract/stored-secrets.ts';
import { CLIENT_CONFIG } from './services.ts';

const MISSING = ['ResourceNotFoundException', 'ParameterNotFound'];

/** The role allows no more than `patterns` either. Checking here gives a better message. */
export function secretReader(patterns: string[]): (secret: StoredSecret) => Promise<string> {
  const [secrets, parameters] = [new SecretsManagerClient(CLIENT_CONFIG), new SSMClient(CLIENT_CONFIG)];
  const readers: Record<SecretStore, (name: string) => Promise<string | undefined>> = {
    secrets_manager: async (SecretId) =>
      (await secrets.send(new GetSecretValueCommand({ SecretId }))).SecretString,
    ssm: async (Name) =>
      (await parameters.send(new GetParameterCommand({ Name, WithDecryption: true }))).Parameter?.Value,
  };
  return async (secret) => {
    if (!isAmong(patterns, secret))
      throw new Error(
        `The deployment does not allow it. Add ${spelled(secret)} to 'keelson deploy --secrets'.`,
      );
    const value = await readers[secret.store](secret.name).catch((error: Error) => {
      throw MISSING.includes(error.name)
        ? new Error(`There is no ${spelled(secret)} in this account and region.`)
        : error;
    });
    if (value === undefined) throw new Error('It is stored as binary. Store it as text.');
    return value;
  };
}

import { tokenNameSchema } from '../../../shared/contract/access.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Services } from '../../runtime/services.ts';

const NAME = String.raw`[\w+=,.@-]+`;
const SESSION = new RegExp(String.raw`^arn:([a-z-]+):sts::(\d{12}):assumed-role/(${NAME})/${NAME}$`);
const ROLE = new RegExp(String.raw`^(arn:[a-z-]+:iam::\d{12}:role/)(?:[!-~]+/)?(${NAME})$`);
const USER = new RegExp(String.raw`^arn:[a-z-]+:iam::\d{12}:user/(?:[!-~]+/)?${NAME}$`);

/** The names under which a caller may have grants. A session also has those of its role. */
export function principalsOf(caller: string): string[] {
  const [, partition, account, role] = SESSION.exec(caller) ?? [];
  return role ? [caller, `arn:${partition}:iam::${account}:role/${role}`] : [caller];
}

function iamPrincipal(given: string): string {
  // A session's ARN does not have its role's path, and a role's name is unique in its account without it.
  if (ROLE.test(given)) return given.replace(ROLE, '$1$2');
  if (USER.test(given) || SESSION.test(given)) return given;
  throw new Refusal(
    400,
    'InvalidRequest',
    'On AWS a principal is the ARN of an IAM user, a role or a session, such as arn:aws:iam::111122223333:role/Shop.',
  );
}

/** As it is stored. One that no caller could ever be is refused. */
export function principalNamed({ sharing }: Services, given: string): string {
  if (!sharing) return iamPrincipal(given);
  const { error } = tokenNameSchema.safeParse(given);
  if (error)
    throw new Refusal(
      400,
      'InvalidRequest',
      `In an embedded home a principal is a token's name. ${error.issues[0]?.message}`,
    );
  if (given !== sharing.owner && given !== 'schedule') return given;
  const whose = given === 'schedule' ? 'scheduled runs' : "the home's owner, who needs no grant";
  throw new Refusal(
    400,
    'InvalidRequest',
    `In the trail, "${given}" stands for ${whose}. Choose another name.`,
  );
}

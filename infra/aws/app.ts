import { messageOf } from '../../shared/base/errors.ts';
import { createStack } from './stack.ts';

try {
  createStack();
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}

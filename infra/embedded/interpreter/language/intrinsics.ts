import { messageOf } from '../../../../shared/base/errors.ts';
import { counted } from '../../../../shared/contract/counted.ts';
import { runtimeError } from '../errors.ts';
import { type Json, parsePath, type Scope, select } from './paths.ts';

/** The value of a field whose name ends in `.$`. Text keeps its escapes, which Format needs. */
type Expression =
  | { kind: 'path'; path: string }
  | { kind: 'text'; escaped: string }
  | { kind: 'literal'; value: Json }
  | { kind: 'call'; name: string; intrinsic: Intrinsic; args: Expression[] };

interface Intrinsic {
  arity: [min: number, max: number];
  apply(values: Json[], args: Expression[]): Json;
}

const INTRINSICS: Record<string, Intrinsic> = {
  'States.Format': { arity: [1, Infinity], apply: format },
  'States.StringToJson': { arity: [1, 1], apply: ([text]) => parseJson(text) },
  'States.JsonToString': { arity: [1, 1], apply: ([value]) => JSON.stringify(value) },
  'States.Array': { arity: [0, Infinity], apply: (values) => values },
  'States.ArrayLength': { arity: [1, 1], apply: ([array]) => lengthOf(array) },
  'States.MathAdd': { arity: [2, 2], apply: ([a, b]) => toInteger(a) + toInteger(b) },
};

function withoutEscapes(escaped: string): string {
  return escaped.replace(/\\(.)/g, '$1');
}

function format([template, ...values]: Json[], [first]: Expression[]): string {
  if (typeof template !== 'string') throw new TypeError('the template must be a string');
  const [source, tokens] = first?.kind === 'text' ? [first.escaped, /\\.|\{\}/g] : [template, /\{\}/g];
  const text = source.replace(tokens, (token) => {
    if (token !== '{}') return withoutEscapes(token);
    const value = values.shift();
    if (value === undefined) throw new TypeError('there are more placeholders than values');
    if (typeof value === 'object' && value !== null) throw new TypeError('a value is an array or an object');
    return String(value);
  });
  if (values.length > 0) throw new TypeError('there are more values than placeholders');
  return text;
}

function parseJson(text: Json | undefined): Json {
  if (typeof text !== 'string') throw new TypeError('the argument must be a string');
  return JSON.parse(text);
}

function lengthOf(array: Json | undefined): number {
  if (!Array.isArray(array)) throw new TypeError('the argument must be an array');
  return array.length;
}

function toInteger(value: Json | undefined): number {
  if (typeof value !== 'number' || value < -(2 ** 31) || value >= 2 ** 31) {
    throw new TypeError('the arguments must be 32-bit integers');
  }
  return Math.round(value);
}

/** Parses a reference path or a call of an intrinsic function. */
export function parseExpression(source: string): Expression {
  let rest = source;
  const take = (pattern: RegExp): string | undefined => {
    const match = pattern.exec(rest);
    if (match) rest = rest.slice(match[0].length);
    return match?.[1];
  };
  const unexpected = (): SyntaxError =>
    new SyntaxError(`'${source}' is not a path or an intrinsic call: stopped at '${rest}'`);

  const pathOf = (path: string): Expression => {
    parsePath(path);
    return { kind: 'path', path };
  };
  const argument = (): Expression => {
    const escaped = take(/^'((?:[^'\\]|\\['{}\\])*)'/);
    if (escaped !== undefined) return { kind: 'text', escaped };
    const literal = take(/^(null|true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?)/);
    if (literal !== undefined) return { kind: 'literal', value: JSON.parse(literal) };
    const path = take(/^(\$(?:\['[^']*'\]|\["[^"]*"\]|[^\s,)])*)/);
    return path === undefined ? call() : pathOf(path);
  };
  const call = (): Expression => {
    const name = take(/^(States\.\w+)\(\s*/);
    if (name === undefined) throw unexpected();
    const intrinsic = INTRINSICS[name];
    if (!intrinsic) throw new SyntaxError(`${name} is not one of ${Object.keys(INTRINSICS).join(', ')}`);
    const args: Expression[] = [];
    while (!take(/^\s*(\))/)) {
      if (args.length > 0 && !take(/^\s*(,)\s*/)) throw unexpected();
      args.push(argument());
    }
    const [min, max] = intrinsic.arity;
    if (args.length < min || args.length > max) {
      throw new SyntaxError(`${name} does not take ${counted(args.length, 'argument')}`);
    }
    return { kind: 'call', name, intrinsic, args };
  };

  if (source.startsWith('$')) return pathOf(source);
  const expression = call();
  if (rest.trim() !== '') throw unexpected();
  return expression;
}

function compute(expression: Expression, scope: Scope): Json {
  switch (expression.kind) {
    case 'path':
      return select(expression.path, scope);
    case 'text':
      return withoutEscapes(expression.escaped);
    case 'literal':
      return expression.value;
    case 'call': {
      const values = expression.args.map((arg) => compute(arg, scope));
      try {
        return expression.intrinsic.apply(values, expression.args);
      } catch (error) {
        throw runtimeError(`${expression.name} failed: ${messageOf(error)}.`);
      }
    }
  }
}

export function evaluate(source: string, scope: Scope): Json {
  return compute(parseExpression(source), scope);
}

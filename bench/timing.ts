/** Timing, and the figures that benchmarks print. */

/** What a hosted Edge Function may spend on one request. */
export const CPU_LIMIT_MS = 2_000;

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
}

export const median = (values: readonly number[]): number => percentile(values, 0.5);

export async function milliseconds(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Each contender's median. They take turns, each round in a new order, so that drift hits all. */
export async function race(
  rounds: number,
  contenders: (() => Promise<number>)[],
): Promise<number[]> {
  const results = contenders.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < contenders.length; turn++) {
      const index = (round + turn) % contenders.length;
      results[index].push(await contenders[index]());
    }
  }
  return results.map(median);
}

/** Prints a ratio beside its target, and says so where it misses. */
export function report(work: string, ratio: number, most: number, detail: string): void {
  const verdict = ratio <= most ? "within" : "MISSES";
  console.log(`${work.padEnd(44)} ${ratio.toFixed(2)}x (${verdict} ${most}x)  ${detail}`);
}

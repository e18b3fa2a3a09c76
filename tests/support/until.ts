import { setTimeout as delay } from "node:timers/promises";

/** Waits for something that happens by itself. The bound only keeps a broken test from hanging. */
export async function until<T>(probe: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (let tries = 0; tries < 7_200; tries++) {
    const value = await probe();
    if (value) return value;
    await delay(25);
  }
  throw new Error(`Gave up waiting for ${probe}`);
}

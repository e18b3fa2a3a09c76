/** A problem that the user can put right. It is printed as its message alone, without a stack. */
export class CliError extends Error {
  override name = "CliError";
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

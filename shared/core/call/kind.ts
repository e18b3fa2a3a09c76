/** A kind of failure, and the class that is remembered for it. */

import type { FailureCode } from "../diagnosis/mod.ts";

export interface FailureKind {
  /** The class that the rules gave, even if an operator or a model overrides it. */
  code: string;
  /** The error without its ids, its values and the caller's own words. */
  pattern: string;
  /** The failure is the same whichever tool is named, and the name may be anything. */
  anyTool: boolean;
  /** False where Mulligan found the fault by itself, so that its class is no guess. */
  takesVerdict: boolean;
  /** The fingerprint of the row whose verdict applied, so that the failure is still counted there. */
  fingerprint?: string;
}

/** A class that an operator set for a kind of failure, or that a model gave it for this caller. */
export interface Remembered extends Pick<FailureKind, "fingerprint"> {
  by: "operator" | "model";
  code: FailureCode;
  confidence: number;
}

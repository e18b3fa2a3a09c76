/** Limits: those that pass with a wait, and those that need money or a new month. */

import { anyOf, type Signature } from "./signature.ts";

const LONG_WINDOW = anyOf(
  /daily|weekly|monthly|per[ -](?:day|week|month)|this month|for (?:today|the day)/,
);

export const SHORT_WINDOW: Signature = {
  code: "rate_limited",
  pattern: anyOf(
    /(?:exceed|reach|limit|quota)[^\n]{0,160}\bper[ -](?:\d+ )?(?:second|sec|minute|min|hour)s?\b/,
    /per[ -](?:second|minute|hour)[^\n]{0,40}(?:exceed|reach)/,
    /quota[^]{0,600}(?:retry|try again) (?:in|after) [\d.]+ ?(?:ms|s|seconds?)\b/,
  ),
  unless: LONG_WINDOW,
  confidence: 0.9,
  reason: "A limit per second, minute or hour was hit.",
};

export const QUOTA: Signature = {
  code: "quota",
  pattern: anyOf(
    /(?:insufficient|not enough|out of|no remaining|no more|run out of) (?:\w+ ){0,2}(?:quota|credits?|tasks|balance|funds|units|searches)\b/,
    /(?:quota|credits?|balance|budget|allowance)(?: limit)? (?:\w+ ){0,3}(?:exceeded|exhausted|depleted|reached|used up|too low|spent|insufficient)/,
    /(?:exceed(?:ed|s)?|exhausted|reached|used(?: up| all)?|over|hit) (?:[\w'-]+ ){0,5}(?:quota|credits|budget|allowance)\b/,
    /(?:daily|weekly|monthly|usage|plan|plan's|spend(?:ing)?|billing|trial|tier|storage|credit|task) (?:[\w-]+ ){0,2}(?:limit|cap)s? (?:\w+ ){0,4}(?:exceeded|reached|hit|exhausted)/,
    /(?:exceed(?:ed|s)?|reached|hit) (?:[\w'-]+ ){0,3}(?:daily|weekly|monthly|usage|plan|plan's|spend(?:ing)?|trial|tier|task) (?:[\w-]+ ){0,2}(?:limit|cap)/,
    /limit[^\n]{0,80}per[ -](?:day|month)|payment required|(?:add|buy|purchase) (?:more )?credits|top up/,
    /(?:trial|subscription|plan) (?:has |is )?(?:expired|ended|inactive)|billing (?:\w+ ){0,2}(?:not (?:active|enabled)|disabled|required)/,
  ),
  confidence: 0.9,
  reason: "An allowance is used up, and a short wait will not restore it.",
};

export const RATE_LIMIT: Signature = {
  code: "rate_limited",
  pattern: anyOf(
    /rate[ -]?limited|rate[ -]?limit(?:s|ing)? (?:\w+ ){0,3}(?:exceeded|reached|hit|error|exception|triggered)|rate exceeded/,
    /(?:exceed(?:ed|s|ing)?|hit|hitting|reached|triggered|due to|over) (?:[\w'-]+ ){0,6}rate[ -]?limit|^rate[ -]?limit\W*$|(?:code|type|error): rate[ -]?limit/,
    /too many (?:\w+ )?(?:requests|calls|attempts)|throttl(?:ed|ing)|slow down|request limit (?:exceeded|reached)/,
    /resource (?:has been )?exhausted|(?:requests?|calls?) too (?:quickly|fast|frequent)|too frequently|concurrency limit|abuse detection/,
  ),
  confidence: 0.9,
  reason: "Calls came faster than the service allows.",
};

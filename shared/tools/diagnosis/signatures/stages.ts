/** Wording that tells how far a call got. */

import { anyOf } from "./signature.ts";

/** An error that is nothing but a question to the caller. */
export const OPENING_QUESTION =
  /^(?:(?:follow[- ]?up )?question:|clarification (?:needed|required)\b|(?:which|what|who|where|when|how (?:many|much)|could you|can you)\b[^.!\n]{3,300}\?)/i;

/** Validation of what the tool produced, or of what an API sent it. */
export const BAD_OUTPUT = anyOf(
  /output validation|(?:response|result) validation|validating (?:tool )?output/,
  /(?:has an|match(?:es)?(?: the| its)?(?: tool's)?|against(?: the)?|declared) output ?schema|output ?schema (?:defined|validation)/,
  /structured content (?:does not|did not|must|is|was)|(?:invalid|no|validate|missing) structured (?:content|output)/,
  /invalid (?:tools\/call|tool|call tool) (?:result|output|response)|returned (?:an? )?(?:invalid|malformed|unexpected) /,
  /validation errors? for [\w ]{0,60}(?:output|response|result)\b/,
  /(?:failed|unable|could not|error|cannot)(?: to)? (?:pars|validat|decod|deseriali[sz]|seriali[sz]|unmarshal|marshal)\w* (?:\w+ ){0,3}(?:response|output|result|reply)(?! format)\b/,
  /(?:invalid|malformed|unexpected) (?:\w+ ){0,2}(?:response|reply) (?:from|body|shape|data)(?! (?:the |an )?upstream server)/,
  /(?:response|reply) (?:from \S+ )?(?:failed|did not match|does not match|did not pass|is missing|was missing)(?! with)/,
);

/** The tool says that some of its work is done, so no wording about arguments proves otherwise. */
export const PARTLY_DONE = anyOf(
  /(?:was|were|been|successfully|already) (?:created|sent|saved|updated|deleted|written|inserted|charged|posted|applied|submitted|committed)/,
  /(?:created|sent|saved|updated|deleted|wrote|inserted|charged|posted|applied|succeeded|completed|processed)\b[^\n]{0,80}\b(?:but|then|before|however)\b/,
  /after (?:creat|send|sav|updat|delet|writ|insert|charg|post)ing|partial(?:ly)? (?:succe|fail|complet|appli)|step [2-9]|\d+ of \d+ /,
);

/** The error does not only report an ambiguity: it asks, and waits for the answer. */
export const AWAITS_ANSWER =
  /\?(?:\s|$)|\b(?:call|try) (?:\w+ ){0,2}again with\b|\bplease (?:specify|choose|select|clarify|confirm)\b/;

/**
 * How a row of `mcp_servers` shows that it comes from the servers file of `mulligan start`. The
 * table's triggers read the same marks.
 */

/** Starts the name of each secret that stands for a value of the file. */
export const FILE_SECRET_PREFIX = "MCP_START_";
export const FILE_URL_START = `\${${FILE_SECRET_PREFIX}`;

/**
 * Deleting a row would delete its users' connections, so such a row is disabled while its server is
 * out of the file. One of these ends its URL meanwhile, and says whether an operator has disabled it
 * too. A fragment is no change of origin, so it voids nothing.
 */
export const SET_ASIDE = {
  enabled: "#not-in-the-servers-file",
  disabled: "#disabled-and-not-in-the-servers-file",
};

/** Undefined for an operator's own row. */
export function placeInFile({ url }: { url: string }): "listed" | "missing" | undefined {
  if (!url.startsWith(FILE_URL_START)) return undefined;
  return Object.values(SET_ASIDE).some((mark) => url.endsWith(mark)) ? "missing" : "listed";
}

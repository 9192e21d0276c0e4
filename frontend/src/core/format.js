export const NOT_SCORED = "not scored";

export const formatNumber = (value, decimals = 3) => (Number.isFinite(value) ? value.toFixed(decimals) : "–");

export const formatPercent = (fraction) => (Number.isFinite(fraction) ? `${(100 * fraction).toFixed(1)}%` : "–");

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Escape a user's text for Plotly, which interprets tags in its labels. */
export const escapeMarkup = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Join `parts` into a file name that is safe in a shell and in a viewer's script. */
export const formatFileName = (parts) =>
  parts
    .filter(Boolean)
    .join("_")
    .replace(/[^\w.-]+/g, "_")
    .replace(/^\W/, "_");

/** Format who made an entrant, and when. */
export const formatByline = ({ authors, date } = {}) => [authors, date].filter(Boolean).join(" · ");

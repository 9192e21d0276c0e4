// Okabe and Ito's colour-blind-safe palette, as in the figures.
export const BLUE = "#0072b2";
export const ORANGE = "#e69f00";
export const GREEN = "#009e73";
export const PINK = "#cc79a7";
export const SKY = "#56b4e9";
export const RED = "#d55e00";

export const BLACK = "#17212f";
export const GREY = "#8a94a0";
export const LIGHT_GREY = "#d5d9de";

/** Of marked residues, and of nothing else. */
export const MARK = "#c915d6";

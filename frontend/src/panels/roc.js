import { createAxis, createChart, createDiagonal } from "../components/chart.js";
import { createEmptyPanel, createNote, createPanel } from "../components/layout.js";
import { getColumn, listDistinct, toRows } from "../core/arrays.js";
import { BLUE, ORANGE } from "../core/colours.js";
import { summary } from "../core/data.js";
import { escapeMarkup } from "../core/format.js";

/** Create a panel with the ROC curves of the methods `names`, or return null if `kind` has none. */
export function createRocPanel(kind, names) {
  const curves = Map.groupBy(toRows(summary.comparisons[kind]?.roc), (point) => point.method);
  if (curves.size === 0) return null;
  const title = "ROC curve for good residues";
  const distinctNames = listDistinct(names);
  const missingNames = distinctNames.filter((name) => !curves.has(name));
  const reason = `There are no per-residue estimates of labelled residues by ${missingNames.join(" or ")}.`;
  if (missingNames.length === distinctNames.length) return createEmptyPanel(title, 6, reason);
  const createCurve = (name) => ({
    x: getColumn(curves.get(name), "false_positive_rate"),
    y: getColumn(curves.get(name), "true_positive_rate"),
    mode: "lines",
    name: escapeMarkup(name),
    line: name === names[0] ? { color: BLUE } : { color: ORANGE, dash: "dash" },
  });
  const buildFigure = () => ({
    traces: distinctNames.filter((name) => curves.has(name)).map(createCurve),
    layout: {
      xaxis: createAxis("False positive rate", { range: [0, 1] }),
      yaxis: createAxis("True positive rate", { range: [0, 1.01] }),
      showlegend: true,
    },
  });
  const fileName = [names[0], "against", names[1], "roc"];
  const chart = createChart("roc", {
    key: [kind, names],
    height: 420,
    fileName,
    shapes: [createDiagonal(0, 1)],
    buildFigure,
  });
  return createPanel(title, 6, chart, createNote("All residues are pooled. ", missingNames.length > 0 && reason));
}

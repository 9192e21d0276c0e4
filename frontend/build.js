// Usage: node build.js [OUTPUT_DIRECTORY]

import { globSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const outputDirectory = process.argv[2] ?? "../harness/report/bundle";

// 3Dmol.js is one prebuilt file that contains its dependencies, so every installed library is credited.
const licences = globSync("node_modules/*/LICENSE")
  .sort()
  .map((path) => {
    const { name, version } = JSON.parse(readFileSync(join(dirname(path), "package.json"), "utf8"));
    return `${name} ${version}\n\n${readFileSync(path, "utf8").trim()}\n`;
  })
  .join("\n\n");

await build({
  entryPoints: { report: "src/report.js", site: "src/site.js", style: "src/styles/index.css" },
  outdir: outputDirectory,
  bundle: true,
  minify: true,
  legalComments: "none",
  footer: { js: `/*\n${licences.replaceAll("*/", "* /")}*/` },
  logLevel: "error",
});
writeFileSync(join(outputDirectory, "licences.txt"), licences);

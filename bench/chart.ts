import type { Line } from "./report.ts";

const WIDTH = 720;
const LEFT = 90;
const LONGEST_BAR = 540;
const LINE = 18;

function text(x: number, y: number, words: string, attributes = ""): string {
  return `<text x="${x}" y="${y}"${attributes}>${words}</text>`;
}

/** An SVG of each proxy's CPU time for a request, with a group of bars for each title. */
export function chart(groups: Map<string, Line[]>): string {
  const title = "CPU time for a request, in microseconds: shorter is better. Each group has its own scale.";
  const shapes = [text(12, LINE + 4, title)];
  let y = LINE;
  for (const [heading, lines] of groups) {
    y += 1.8 * LINE;
    shapes.push(text(12, Math.round(y), heading, ' font-weight="bold"'));
    const micros = lines.map((line) => Number.parseFloat(line["CPU µs a request"] ?? ""));
    for (const [index, { Proxy: name = "" }] of lines.entries()) {
      y = Math.round(y + LINE);
      const value = micros[index] as number;
      const length = Math.round((LONGEST_BAR * value) / Math.max(...micros));
      const colour = name === "rouse" ? "#d9480f" : "#adb5bd";
      shapes.push(
        text(LEFT - 8, y, name, ' text-anchor="end"'),
        `<rect x="${LEFT}" y="${y - 11}" width="${length}" height="13" fill="${colour}"/>`,
        text(LEFT + length + 6, y, value.toFixed(value < 1000 ? 1 : 0)),
      );
    }
  }
  const size = `width="${WIDTH}" height="${y + LINE}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#212529">
<title>${title}</title>
<rect ${size} fill="#fff"/>
${shapes.join("\n")}
</svg>
`;
}

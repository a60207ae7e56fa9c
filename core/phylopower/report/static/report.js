// Draws a report's figures and serves its download and copy buttons.

const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false };
const PRINT_WIDTH = 800;
const PNG_SCALE = 3;

export async function drawFigures(root) {
  for (const figure of root.querySelectorAll("figure.plot")) {
    const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
    await Plotly.react(figure.querySelector(".canvas"), data, layout, CONFIG);
  }
}

export const clearFigures = () => document.querySelectorAll(".canvas").forEach((canvas) => Plotly.purge(canvas));

let [drawnWidth, resizing] = [document.body.clientWidth, null];

/** Plotly's own resizing can leave the legend on top of the plot, so the figures start afresh. */
function refit() {
  if (drawnWidth === document.body.clientWidth) return;
  drawnWidth = document.body.clientWidth;
  clearFigures();
  drawFigures(document);
}

export function save(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

async function copy(button) {
  const label = button.textContent;
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(button.dataset.text);
  } else {
    // A lab server on plain HTTP has no clipboard API.
    const area = Object.assign(document.createElement("textarea"), { value: button.dataset.text });
    button.after(area);
    area.select();
    document.execCommand("copy");
    area.remove();
    button.focus();
  }
  if (label === "Copied") return;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
}

/** Numbered like "figure-2", so that no user's text reaches a file name. */
function nameOf(figure) {
  const [selector, word] = figure.matches(".plot") ? [".plot", "figure"] : [".table", "table"];
  return `${word}-${[...document.querySelectorAll(`figure${selector}`)].indexOf(figure) + 1}`;
}

document.addEventListener("click", ({ target }) => {
  const { image, save: extension, name, text } = target.dataset ?? {};
  const figure = target.closest("figure");
  if (image) {
    const canvas = figure.querySelector(".canvas");
    Plotly.downloadImage(canvas, {
      format: image,
      filename: nameOf(figure),
      width: PRINT_WIDTH,
      height: canvas.layout.height,
      scale: image === "png" ? PNG_SCALE : 1,
    });
  } else if (extension) {
    // Without a byte-order mark, Excel garbles Greek letters.
    save(`${name ?? nameOf(figure)}.${extension}`, extension === "csv" ? `\uFEFF${text}` : text);
  } else if (target.matches("[data-copy]")) {
    copy(target);
  }
});

addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(refit, 200);
});

drawFigures(document);

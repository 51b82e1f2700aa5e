// Several runs' predictions under one truth. Parallel actions each get a lane.

const MOST_TIMELINE_RUNS = 6;
const NAMED_FROM_SHARE = 0.04;
const SVG = "http://www.w3.org/2000/svg";

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function across(start, stop, recording) {
  return `left: ${(100 * start) / recording.frames}%; width: ${(100 * (stop - start)) / recording.frames}%`;
}

// One path for each label keeps the page light, however many segments there are.
function band(column, recording, bars, marked) {
  const outlines = new Map();
  const names = [];
  for (const [start, stop, label, lane, lanes] of bars) {
    const outline = `M${start} ${lane / lanes}H${stop}v${1 / lanes}H${start}z`;
    outlines.set(label, (outlines.get(label) ?? "") + outline);
    if (lanes <= 2 && stop - start >= NAMED_FROM_SHARE * recording.frames) {
      const place = `${across(start, stop, recording)}; top: ${(100 * lane) / lanes}%; height: ${100 / lanes}%`;
      names.push(element("span", { style: `${place}; color: ${column.colours.get(label).ink}` }, label));
    }
  }
  const paths = [...outlines].map(([label, d]) =>
    shape("path", { d, fill: column.colours.get(label).fill }, shape("title", {}, label)),
  );
  const picture = shape("svg", { viewBox: `0 0 ${recording.frames} 1`, preserveAspectRatio: "none" }, ...paths);
  const mark = marked && element("div", { class: "marked", style: across(...marked, recording) });
  return element("div", { class: "band" }, picture, names, mark);
}

function legend(column, labels) {
  const keys = [...new Set(labels)].sort().map(label => {
    const swatch = element("span", { class: "swatch", style: `background: ${column.colours.get(label).fill}` });
    return element("span", {}, swatch, label);
  });
  return element("div", { class: "legend" }, keys);
}

// `marked` is a span to frame, or null.
async function timeline(column, name, runs, marked = null) {
  const recording = column.recordings.get(name);
  const withBars = async side => ({ name: side.name, bars: new Map(await unpacked(side.bars)).get(name) });
  const every = await Promise.all([{ name: "Truth", bars: column.truth }, ...runs].map(withBars));
  const sides = every.filter(side => side.bars);
  const rows = sides.flatMap((side, index) => [
    element("div", { class: index ? "side" : "side truth" }, side.name),
    band(column, recording, side.bars, marked),
  ]);
  const end = recording.seconds ? `${recording.seconds[1].toFixed(1)} s` : `${recording.frames} frames`;
  const axis = element("div", { class: "axis" }, element("span", {}, "0"), element("span", {}, end));
  const labels = sides.flatMap(side => side.bars.map(bar => bar[2]));
  return element("div", { class: "timeline" }, rows, axis, legend(column, labels));
}

async function showTimelines(column, container) {
  const best = column.runs.filter(run => run.firstSeed).slice(0, MOST_TIMELINE_RUNS);
  const others = column.runs.filter(run => !best.includes(run));
  const drawn = element("div");
  let [names, added] = [column.sample, []];

  async function draw() {
    const figures = names.map(async name =>
      element("figure", {}, element("figcaption", {}, name), await timeline(column, name, [...best, ...added])),
    );
    fill(drawn, await Promise.all(figures));
  }

  const sample = `${column.sample.length} of ${column.recordings.size}, from the worst to the best`;
  const recordings = [["", sample], ...[...column.recordings.keys()].map(name => [name, name])];
  const pickRecording = chooser("Show", recordings, name => {
    names = name ? [name] : column.sample;
    draw();
  });
  const pickRun = chooser("Add a run", [["", "none"], ...others.map(run => [run.id, run.name])], id => {
    added = others.filter(run => run.id === id);
    draw();
  });
  fill(container, element("div", { class: "controls" }, pickRecording, others.length ? pickRun : null), drawn);
  await draw();
}

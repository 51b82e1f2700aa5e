// The list of segments, which can be filtered and sorted. A row opens to show its evidence.

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const SCORES_IN_A_ROW = 3;
const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;

function scoreOf(row) {
  return (row.scores.find(([label]) => label === row.predicted) ?? row.scores[0])?.[1] ?? -Number.MAX_VALUE;
}

function scoreText(score) {
  return score && Math.abs(score) < 0.001 ? score.toExponential(0) : String(score);
}

const ORDERS = {
  Recording: (a, b) => inOrder(a.recording, b.recording) || a.span[0] - b.span[0],
  Time: (a, b) => a.span[0] - b.span[0],
  Length: (a, b) => b.span[1] - b.span[0] - (a.span[1] - a.span[0]),
  True: (a, b) => inOrder(a.truth, b.truth),
  Predicted: (a, b) => inOrder(a.predicted, b.predicted),
  Finding: (a, b) => inOrder(a.finding, b.finding),
  "Class scores": (a, b) => scoreOf(b) - scoreOf(a),
};

async function rowsOf(column, runs) {
  const lists = runs.map(async run =>
    (await unpacked(run.rows)).map((row, place) => {
      const evidence = column.evidence.get(`${run.id} ${place}`);
      return { ...row, run, evidence, pictured: Boolean(evidence?.hasAttribute("data-pictured")) };
    }),
  );
  return (await Promise.all(lists)).flat();
}

function cell(kind, ...children) {
  return element("span", { class: kind }, ...children);
}

function summaryOf(row, withRun) {
  const [start, stop] = row.seconds ?? row.span;
  const time = row.seconds ? `${start.toFixed(1)} to ${stop.toFixed(1)} s` : `frames ${start} to ${stop}`;
  const length = row.seconds ? `${(stop - start).toFixed(1)} s` : `${stop - start} frames`;
  const remarks = [withRun && row.run.name, row.hand && `hand ${row.hand}`, row.pictured && "with pictures"];
  const scores = row.scores.slice(0, SCORES_IN_A_ROW).map(([label, score]) => `${label}\u00a0${scoreText(score)}`);
  return element(
    "summary",
    {},
    cell("recording", row.recording, element("small", {}, remarks.filter(Boolean).join(", "))),
    cell("time", time),
    cell("length", length),
    cell("true", row.truth),
    cell("predicted", row.predicted),
    cell("finding", row.finding),
    cell("scores", scores.join(", ") || "-"),
  );
}

function scoreBars(row) {
  if (!row.scores.length) return element("p", { class: "note" }, "The method gave no scores here.");
  const values = row.scores.map(([, score]) => score);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const percent = value => `${(100 * value) / (high - low || 1)}%`;
  const lines = row.scores.flatMap(([label, score]) => {
    const roles = [label === row.predicted && "predicted", label === row.truth && "true"].filter(Boolean);
    const style = `margin-left: ${percent(Math.min(score, 0) - low)}; width: ${percent(Math.abs(score))}`;
    return [
      element("span", {}, label, cell("faint", roles.length ? ` (${roles.join(", ")})` : "")),
      element("span", {}, scoreText(score)),
      element("span", {}, element("span", { class: `bar ${roles.join(" ")}`, style })),
    ];
  });
  return exhibit("Class scores", element("div", { class: "bars" }, lines));
}

function exhibit(title, content) {
  return element("div", { class: "exhibit" }, element("h4", {}, title), content);
}

function commandFor(column, row) {
  const at = `--at ${Math.floor((row.span[0] + row.span[1]) / 2)}f`;
  const names = `${row.run.quoted} ${column.recordings.get(row.recording).quoted}`;
  const command = row.recording.startsWith("-") ? `${at} -- ${names}` : `${names} ${at}`;
  const purpose = row.pictured ? "For a page of its own: " : "To see its frames and the model's reasons: ";
  return element("p", { class: "note" }, purpose, element("code", {}, `bench explain ${command}`));
}

async function evidenceOf(column, row) {
  const answer = row.answer ? `The prediction covers frames ${row.answer.join(" to ")}.` : "Nothing was predicted.";
  const where = `Frames ${row.span.join(" to ")}. ${String(row.answer) === String(row.span) ? "" : answer}`;
  return [
    element("p", { class: "note" }, where),
    column.truth && (await timeline(column, row.recording, [row.run], row.span)),
    scoreBars(row),
    row.evidence?.content.cloneNode(true) ?? null,
    column.view === "report" ? commandFor(column, row) : null,
  ];
}

async function entry(column, row, withRun, isOpen) {
  const body = element("div", { class: "evidence" });
  const details = element("details", { class: "entry" }, summaryOf(row, withRun), body);
  const load = async () => body.hasChildNodes() || fill(body, await evidenceOf(column, row));
  if (isOpen) await load();
  details.open = isOpen;
  details.addEventListener("toggle", load);
  return details;
}

function headings(content) {
  return element("div", { class: "headings" }, Object.keys(ORDERS).map(content));
}

async function showAllOpen(column, container) {
  const rows = await rowsOf(column, column.runs);
  const entries = await Promise.all(rows.map(row => entry(column, { ...row, pictured: false }, false, true)));
  fill(container, entries.length ? headings(name => element("span", {}, name)) : null, entries);
}

class MistakeList {
  constructor(column) {
    Object.assign(this, { column, rows: [], order: null, isReversed: false, withRun: false });
    this.wanted = { truth: "", predicted: "", finding: "" };
    this.search = "";
    this.filters = element("span");
    this.list = element("div");
  }

  async showIn(container) {
    const { runs } = this.column;
    const choices = runs.map(run => [run.id, `${run.name} (${run.count})`]);
    if (runs.length > 1) choices.push(["", `all runs (${runs.reduce((sum, run) => sum + run.count, 0)})`]);
    const pickRun = chooser("Run", choices, id => this.load(runs.filter(run => !id || run.id === id)));
    const search = element("input", { type: "search", "aria-label": "Recording" });
    search.addEventListener("input", () => {
      this.search = search.value.trim().toLowerCase();
      this.draw();
    });
    const controls = [pickRun, this.filters, element("label", {}, "Recording", search)];
    fill(container, element("div", { class: "controls" }, controls), this.list);
    await this.load(runs.slice(0, 1));
  }

  // The filters keep their values, so that one confusion can be followed from run to run.
  async load(runs) {
    this.runs = runs;
    const rows = await rowsOf(this.column, runs);
    if (this.runs !== runs) return; // Another run was chosen meanwhile.
    this.rows = rows.sort((a, b) => b.pictured - a.pictured);
    const fields = { truth: "True", predicted: "Predicted", finding: "Finding" };
    fill(this.filters, Object.entries(fields).map(([field, label]) => this.filter(field, label)));
    await this.draw();
  }

  filter(field, label) {
    const values = [...new Set([this.wanted[field], ...this.rows.map(row => row[field])])].filter(Boolean);
    const made = chooser(label, [["", "any"], ...values.sort(inOrder).map(value => [value, value])], value => {
      this.wanted[field] = value;
      this.draw();
    });
    made.lastChild.value = this.wanted[field];
    return made;
  }

  chosen() {
    const wanted = Object.entries(this.wanted).filter(([, value]) => value);
    const rows = this.rows.filter(
      row => row.recording.toLowerCase().includes(this.search) && wanted.every(([field, value]) => row[field] === value),
    );
    const sign = this.isReversed ? -1 : 1;
    return this.order ? rows.sort((a, b) => sign * ORDERS[this.order](a, b)) : rows;
  }

  sortButton(name) {
    const isOn = this.order === name;
    const sort = async () => {
      [this.order, this.isReversed] = [name, isOn && !this.isReversed];
      await this.draw();
      this.list.querySelector("[aria-pressed=true]").focus();
    };
    return button(name, sort, { "aria-pressed": isOn, class: isOn && this.isReversed ? "reversed" : "" });
  }

  async draw(most = FIRST_ROWS) {
    const rows = (this.drawing = this.chosen());
    const withRun = this.runs.length > 1;
    const opensFirst = !this.order && rows[0]?.pictured;
    const entries = await Promise.all(
      rows.slice(0, most).map((row, place) => entry(this.column, row, withRun, Boolean(opensFirst && !place))),
    );
    if (this.drawing !== rows) return;
    const whose = withRun ? "all runs" : this.runs[0].name;
    const filtered = rows.length < this.rows.length ? `, and ${rows.length} pass the filters` : "";
    const cut = rows.length > most ? ` The first ${most} are shown.` : "";
    const count = `Wrong segments of ${whose}: ${this.rows.length}${filtered}.${cut}`;
    fill(
      this.list,
      element("p", { class: "note count", role: "status" }, count),
      rows.length ? headings(name => this.sortButton(name)) : null,
      entries,
      cut ? button("Show more", () => this.draw(most + MORE_ROWS), { class: "more" }) : null,
    );
  }
}

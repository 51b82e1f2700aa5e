// Fills each section from its data. `data-ready` on the body says that the page is complete.

async function columnOf(section) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const templates = [...section.querySelectorAll("template")];
  return {
    ...data,
    view: section.dataset.view,
    recordings: new Map((await unpacked(data.recordings)).map(recording => [recording.name, recording])),
    colours: new Map(data.colours.map(([label, fill, ink]) => [label, { fill, ink }])),
    evidence: new Map(templates.map(each => [`${each.dataset.run} ${each.dataset.place}`, each])),
  };
}

async function start(section) {
  const column = await columnOf(section);
  const [mistakes, timelines] = [".mistakes", ".timelines"].map(name => section.querySelector(name));
  if (column.view === "explanation") return showAllOpen(column, mistakes);
  return Promise.all([new MistakeList(column).showIn(mistakes), timelines && showTimelines(column, timelines)]);
}

// Paper cannot be clicked, so every method's panel is printed open.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll(".panel:not([open]), .panel details:not([open])")];
  openedForPrint.forEach(details => (details.open = true));
});
addEventListener("afterprint", () => openedForPrint.forEach(details => (details.open = false)));

spellMissing(document.body);
await Promise.all([...document.querySelectorAll("[data-view]")].map(start));
document.body.dataset.ready = "";

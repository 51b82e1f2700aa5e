// Runs before MLflow's own script. MLflow keeps how its pages look in the browser, where no server reaches.
(() => {
  const VIEW_TAG = "mlflow.sharedViewState.bench-scores";
  const MLFLOW_COLUMNS = ["attributes.`Source`", "attributes.`Models`", "attributes.`Dataset`"];

  const read = (key) => JSON.parse(localStorage.getItem(key));
  const write = (key, value) => localStorage.setItem(key, JSON.stringify(value));

  // Links lead to the runs and not to traces. The assistant stays closed, as it has no server here.
  write("mlflow.workflowType_v1", read("mlflow.workflowType_v1") ?? "machine_learning");
  write("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", true);
  write("mlflow.assistant.panelOpen_v1", false);

  // The request blocks, because MLflow reads a table's state only once, when it opens the table.
  function experiments() {
    const request = new XMLHttpRequest();
    request.open("GET", "ajax-api/2.0/mlflow/experiments/search?max_results=10000", false);
    request.send();
    return JSON.parse(request.responseText).experiments ?? [];
  }

  function isUntouched(table) {
    const hasUsualColumns = String(table.selectedColumns) === String(MLFLOW_COLUMNS);
    const isArranged = table.searchFilter || table.groupBy || table.columnOrder?.length;
    return hasUsualColumns && table.orderByKey === "attributes.start_time" && !isArranged;
  }

  // A table starts as the saved view, and is the user's from then on. The stores of all results folders
  // share this address and count their experiments from 1, so each one's table is put aside for its return.
  function startFromSavedView(experiment) {
    const tableKey = `MLflowLocalStorage-1.1-ExperimentPage-["${experiment.experiment_id}"]-ReactComponentState`;
    const ownerKey = `bench.owner.${experiment.experiment_id}`;
    const owner = `bench.table.${experiment.experiment_id}.${experiment.creation_time}`;
    const view = experiment.tags?.find((tag) => tag.key === VIEW_TAG);
    const previousOwner = read(ownerKey);
    if (!view || previousOwner === owner) return;

    let table = read(tableKey);
    if (previousOwner) {
      write(previousOwner, table);
      table = read(owner);
    } else if (table && isUntouched(table)) {
      table = null;
    }
    const state = JSON.parse(view.value).state;
    const isReadable = state?.startsWith("{"); // MLflow compresses a view that the user has saved again.
    write(tableKey, table ?? (isReadable ? JSON.parse(state) : {}));
    write(ownerKey, owner);
  }

  // A comparison scrolls the names of its metrics one step behind their values.
  function keepNamesBesideValues() {
    const [names, values] = document.querySelectorAll(".CompareRunView .ReactVirtualized__Grid");
    if (values && names.scrollTop !== values.scrollTop) names.scrollTop = values.scrollTop;
  }

  // The table of runs prints 15 digits. Four are enough, as in a comparison, and the tooltip has them all.
  function roundScores() {
    for (const cell of document.querySelectorAll('.ag-cell[col-id^="metrics."]')) {
      const text = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT).nextNode();
      if (/^-?\d{1,3}\.\d{5,}$/.test(text?.data)) {
        const rounded = String(Number(Number(text.data).toPrecision(4)));
        if (rounded !== text.data) text.data = rounded;
      }
    }
  }

  new MutationObserver(roundScores).observe(document, { subtree: true, childList: true, characterData: true });
  document.addEventListener("scroll", keepNamesBesideValues, true);
  const startTables = () => experiments().forEach(startFromSavedView);
  window.addEventListener("focus", startTables); // Runs may have been logged from a terminal meanwhile.
  startTables();
})();

// @ts-check
// The search, the area filter and the copy buttons. Each stays hidden unless this runs.

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const area = /** @type {HTMLSelectElement} */ (document.getElementById("area"));
const matches = /** @type {HTMLElement} */ (document.getElementById("matches"));

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

const entries = all("[data-areas]").map((element) => ({
  element,
  areas: element.dataset.areas?.split(" ") ?? [],
  text: element.textContent?.toLowerCase() ?? "",
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const { element, areas, text } of entries) {
    const isInArea = area.value === "" || areas.includes(area.value);
    element.hidden = !(isInArea && words.every((word) => text.includes(word)));
  }
  const isNarrowed = words.length > 0 || area.value !== "";
  for (const group of all("#checks > details")) {
    group.hidden = group.querySelector("[data-areas]:not([hidden])") === null;
    if (isNarrowed) group.setAttribute("open", "");
  }
  const [findings, checks] = ["#findings", "#checks"].map(
    (section) => all(`${section} [data-areas]:not([hidden])`).length,
  );
  matches.textContent = isNarrowed ? `Findings: ${findings}, checks: ${checks}` : "";
}

function clearFilter() {
  search.value = area.value = "";
  filter();
}

search.addEventListener("input", filter);
area.addEventListener("change", filter);
search.parentElement?.removeAttribute("hidden");

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

// A link must not lead to something that the filter hides.
document.addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  if (document.getElementById(link?.hash.slice(1) ?? "")?.closest("[hidden]")) clearFilter();
});

// A page that is served over plain HTTP has no clipboard.
for (const button of "clipboard" in navigator ? all("[data-copy]") : []) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("blur", () => (button.textContent = label));
  button.addEventListener("click", () =>
    navigator.clipboard.writeText(button.dataset.copy ?? "").then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "Not copied"),
    ),
  );
}

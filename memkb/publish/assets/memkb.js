// Copy buttons on every lesson page, and search on the home page. Text is only ever set as text.
(() => {
  "use strict";

  const KEPT_IN_URL = 1500; // characters; servers refuse a much longer address

  function element(tag, text, parent) {
    const made = document.createElement(tag);
    made.textContent = text;
    parent.append(made);
    return made;
  }

  function addCopyButton(box) {
    const button = element("button", "Copy", box);
    const source = box.querySelector("samp");
    button.type = "button";
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(source.textContent);
        button.textContent = "Copied";
      } catch {
        getSelection().selectAllChildren(source); // plain HTTP has no clipboard
        button.textContent = "Selected";
      }
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
  }

  // A line's number lies in its left padding.
  function linkToLine({ target, offsetX }) {
    if (target.id && offsetX < parseFloat(getComputedStyle(target).paddingLeft)) location.hash = target.id;
  }

  function addHit(lesson, results) {
    const card = element("li", "", results);
    element("a", lesson.title, card).href = lesson.href;
    for (const mark of lesson.marks ?? []) {
      card.append(" ");
      element("span", mark, card).className = `kb-badge kb-${mark.replace(" ", "-")}`;
    }
    element("p", lesson.summary ?? "", card);
    if (lesson.fix) element("p", `Fix: ${lesson.fix}`, card);
    if (lesson.sessions) element("small", `seen ${lesson.sessions}×`, card);
    const newer = window.memkbSearch.lessons[lesson.successor - 1];
    if (newer) element("a", newer.title, element("p", "Superseded by ", card)).href = newer.href;
  }

  // The address can be shared. A query that is too long for it still outlasts a reload.
  function remember(query) {
    const address = new URL(location.href);
    address.search = query ? new URLSearchParams({ q: query.slice(0, KEPT_IN_URL) }) : "";
    history.replaceState({ query }, "", address);
  }

  function startSearch(box) {
    const [results, status, overview] = ["results", "status", "overview"].map((id) => document.getElementById(`kb-${id}`));
    const resting = status.textContent;

    function show() {
      const query = box.value.trim() && box.value;
      const hits = query ? window.memkbRank(query) : [];
      results.replaceChildren();
      hits.forEach((lesson) => addHit(lesson, results));
      overview.hidden = Boolean(query);
      status.textContent = !query ? resting : hits.length ? `Best matches: ${hits.length}` : "No lesson matches.";
      remember(query);
    }

    box.addEventListener("input", show);
    box.addEventListener("keydown", (event) => {
      if (event.key === "ArrowDown" && box.selectionStart === box.value.length) results.querySelector("a")?.focus();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      results.querySelector("a")?.click();
    });
    addEventListener("pageshow", show); // after Back, the browser fills the box in late
    box.value ||= history.state?.query ?? new URLSearchParams(location.search).get("q") ?? "";
    show();
    if (matchMedia("(pointer: fine)").matches) box.focus({ preventScroll: true });
  }

  function start() {
    document.querySelectorAll(".kb-code:not(.kb-numbered)").forEach(addCopyButton);
    document.querySelectorAll(".kb-numbered").forEach((lines) => lines.addEventListener("click", linkToLine));
    const box = document.getElementById("kb-q");
    document.addEventListener("keydown", (event) => {
      const field = box ?? document.querySelector(".kb-jump input");
      if (event.key !== "/" || !field || event.target.matches("input, textarea")) return;
      event.preventDefault();
      field.focus();
    });
    if (box && window.memkbRank) startSearch(box);
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();

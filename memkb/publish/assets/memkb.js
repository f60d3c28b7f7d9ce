// Copy buttons on every lesson page, and search on the home page. Text is only ever set as text.
(() => {
  "use strict";

  const CJK = /[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+/g;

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

  // The same as `_terms` in pages.py.
  function terms(text) {
    const folded = text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC");
    const pairs = (folded.match(CJK) ?? []).flatMap((run) =>
      Array.from({ length: Math.max(1, run.length - 1) }, (_, at) => run.slice(at, at + 2)),
    );
    const flags = folded.match(/(?<![\w-])--?[a-z][a-z0-9-]*/g) ?? [];
    const codes = folded.match(/\b[1-5]\d\d\b/g) ?? [];
    const words = folded.replace(CJK, " ").match(/\p{L}[\p{L}\p{N}]+/gu) ?? [];
    return [...pairs, ...flags, ...codes, ...words.map((word) => word.replace(/(?<=...)(?:ing|ed|es|s|e)$/, ""))];
  }

  // BM25 without term counts. A word that is still being typed matches by its start.
  function rank(query, lessons, index) {
    const wanted = new Set(terms(query.length > 40000 ? query.slice(0, 20000) + "\n" + query.slice(-20000) : query));
    const last = [...wanted].pop();
    if (last?.length > 2 && !index.has(last) && wanted.size < 6) {
      [...index.keys()].filter((term) => term.startsWith(last)).slice(0, 20).forEach((term) => wanted.add(term));
    }
    const usual = lessons.reduce((sum, lesson) => sum + lesson[3], 0) / lessons.length;
    const [scores, covered] = [new Map(), new Map()];
    let asked = 0;
    for (const term of wanted) {
      const postings = index.get(term) ?? [];
      const rarity = Math.log(1 + (lessons.length - postings.length / 2 + 0.5) / (postings.length / 2 + 0.5));
      asked += postings.length || term !== last ? rarity : 0;
      for (let at = 0; at < postings.length; at += 2) {
        const [number, weight] = [postings[at], postings[at + 1]];
        const gain = (rarity * weight) / (weight + 2 * (0.5 + (0.5 * lessons[number][3]) / usual));
        covered.set(number, (covered.get(number) ?? 0) + rarity);
        scores.set(number, (scores.get(number) ?? 0) + gain * (term[0] === "-" ? 2 : 1));
      }
    }
    // A hit holds a fair part of a short query, or a few rare words of a long one.
    const floor = wanted.size > 12 ? Math.log(1 + lessons.length) : Math.min(0.3 * asked, 1.5 * Math.log(1 + lessons.length));
    const ranked = [...scores].filter(([number]) => covered.get(number) >= floor * (lessons.length > 20)).sort((one, other) => other[1] - one[1] || one[0] - other[0]);
    return ranked.filter(([, score]) => score >= 0.4 * ranked[0][1]).slice(0, 20).map(([number]) => lessons[number]);
  }

  function startSearch(box) {
    const [results, status, overview] = ["results", "status", "overview"].map((id) => document.getElementById(`kb-${id}`));
    const { lessons } = window.memkbSearch;
    const index = new Map(window.memkbSearch.terms);
    const resting = status.textContent;

    function show() {
      const query = box.value.trim();
      const hits = query ? rank(query, lessons, index) : [];
      results.replaceChildren();
      for (const [href, title, summary] of hits) {
        const card = element("li", "", results);
        element("a", title, card).href = href;
        element("p", summary, card);
      }
      overview.hidden = Boolean(query);
      status.textContent = !query ? resting : hits.length ? `Best matches: ${hits.length}` : "No lesson matches.";
    }

    box.addEventListener("input", show);
    box.addEventListener("keydown", (event) => {
      if (event.key === "ArrowDown" && box.selectionStart === box.value.length) results.querySelector("a")?.focus();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      results.querySelector("a")?.click();
    });
    addEventListener("pageshow", show); // after Back, the browser fills the box in late
    box.value ||= new URLSearchParams(location.search).get("q") ?? "";
    show();
    if (matchMedia("(pointer: fine)").matches) box.focus({ preventScroll: true });
  }

  function start() {
    document.querySelectorAll(".kb-code:not(.kb-numbered)").forEach(addCopyButton);
    const box = document.getElementById("kb-q");
    document.addEventListener("keydown", (event) => {
      const field = box ?? document.querySelector(".kb-jump input");
      if (event.key !== "/" || !field || event.target.matches("input, textarea")) return;
      event.preventDefault();
      field.focus();
    });
    if (box && window.memkbSearch) startSearch(box);
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();

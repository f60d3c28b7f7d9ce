// The ranking of `memkb search`, for a browser. Each part names the module that it follows, and
// tests/publish/test_search.py holds both to the same first hit. memkb-search.js brings the index.
(() => {
  "use strict";

  const { rules, lessons } = window.memkbSearch;
  const postings = new Map(window.memkbSearch.terms);
  const stems = new Map(window.memkbSearch.stems);
  const stop = new Set(rules.stop);
  const common = new Map(rules.common);
  const expression = ([source, flags]) => new RegExp(source, flags);
  const [logged, chatter, allIsWell] = [rules.logged, rules.chatter, rules.allIsWell].map(expression);
  const banner = expression([`^${rules.banner[0]}`, rules.banner[1]]);
  const noise = rules.noise.map((rule) => [expression(rule), rule[2]]);

  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const distinct = (values) => [...new Set(values)];
  const shared = (ours, theirs) => [...ours].filter((value) => theirs.has(value));
  const linesOf = (text) => text.split("\n").filter((line) => line.trim());
  const ends = (values, most) => (values.length <= most ? values : [...values.slice(0, most / 2), ...values.slice(-most / 2)]);

  // index/analyzer.py

  const W = "\\p{L}\\p{N}_";
  const CJK = /[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+/g;
  const TOKEN = new RegExp(`(?:(?<![${W}-])--?(?=[A-Za-z]))?[${W}]+(?:[./:@-]{1,2}[${W}]+)*(?:\\+\\+|#(?![${W}]))?`, "gu");
  const ENDINGS = /(?<=...)(?:ations?|ions?|ing|ed|es|ly|s|e)$/;
  const isAscii = (text) => /^[\x00-\x7f]*$/.test(text);
  const partsOf = (piece) => piece.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+/g) ?? [];

  // The index brings the stem of each word that a lesson has. Any other word is guessed at.
  function stem(word) {
    const bare = word.replace(ENDINGS, "");
    const guesses = [word, bare, `${bare}e`, bare.replace(/(.)\1$/, "$1"), bare.replace(/y$/, "i")];
    return stems.get(word) ?? guesses.map((guess) => stems.get(guess) ?? guess).find((guess) => postings.has(guess) || common.has(guess)) ?? word;
  }

  function wordTerms(typed) {
    const token = typed.normalize("NFKD").replace(/\p{M}/gu, "");
    const lower = token.toLowerCase();
    if (!isAscii(token)) return lower.split(/[^\p{L}\p{N}]+/u).filter(Boolean);
    if (token.length > 80 || (token.length > 6 && /^[0-9a-f-]*$/.test(lower) && /\d/.test(lower))) return [];
    if (/^\d+$/.test(token)) return token.length === 3 ? [token] : [];
    if (/^-.$/.test(token)) return [token];
    const pieces = token.split(/[\W_]+/).filter(Boolean);
    const parts = pieces.flatMap(partsOf).map((part) => part.toLowerCase());
    const stemmed = parts.filter((part) => !stop.has(part) && part.length > 1 && !/^\d/.test(part)).map(stem);
    if (parts.length === 1 && parts[0] === lower) return stemmed;
    if (!stemmed.length && /^\d/.test(token)) return [];
    const names = pieces.filter((piece) => partsOf(piece).length > 1).map((piece) => piece.toLowerCase());
    const files = lower.split("/").slice(-1).filter((name) => name.includes("."));
    return distinct([lower, ...files, ...names, ...stemmed]);
  }

  function tokens(typed) {
    const text = typed.normalize("NFKC");
    const pairs = (text.match(CJK) ?? []).flatMap((run) => Array.from({ length: Math.max(1, run.length - 1) }, (_, at) => [run.slice(at, at + 2)]));
    return [...pairs, ...(text.replace(CJK, " ").match(TOKEN) ?? []).map(wordTerms)];
  }

  const terms = (text) => tokens(text).flat();

  // shell/signature.py

  const soundsWrong = (line) => rules.cues.some((cue) => line.toLowerCase().includes(cue));

  function normalise(line) {
    const quiet = noise.reduce((text, [old, replacement]) => text.replace(old, replacement), line.trim().slice(0, 400));
    return quiet.trim().replace(/\s+/g, " ");
  }

  function errorLine(error) {
    const all = linesOf(error).slice(0, 200);
    if (!all.length || all[0].startsWith("Traceback")) return all.at(-1) ?? "";
    const cause = all.slice(0, -1).findIndex((line) => line.includes("What went wrong")) + 1;
    if (cause) return all.slice(cause, cause + 3).find((line) => line.startsWith("> ")) ?? all[cause];
    const telling = all.filter((line) => !banner.test(line.trim()));
    const lines = telling.length ? telling : all;
    return lines.find((line) => /^\W*(?:\S+ )?(?:[\w:]*error|fatal)\b/i.test(line)) ?? lines.find(soundsWrong) ?? lines[0];
  }

  // index/ranking.py

  const FLOOR = 0.735;

  function weightsOf(text) {
    const weights = new Map();
    for (const token of tokens(text)) {
      for (const term of token) weights.set(term, Math.max(weights.get(term) ?? 0, token.length ** -0.7));
    }
    return ends([...weights], 80);
  }

  // The whole query and, for a pasted log, the lines around each error in it.
  function views(text) {
    const lines = linesOf(text).map((line) => line.slice(0, 1000));
    const whole = [weightsOf(lines.filter((line) => !logged.test(line)).join("\n") || text), 1];
    if (lines.length <= 3) return [whole];
    const first = new Map();
    lines.forEach((line, number) => {
      const wording = line.replace(/\d+/g, "");
      if (soundsWrong(line.replace(allIsWell, "")) && !first.has(wording)) first.set(wording, number);
    });
    const plain = [...first.values()].filter((number) => /error|fatal|exception|panic/i.test(lines[number]));
    const errors = distinct([...plain.slice(0, 3), ...plain.slice(-3), ...first.values()]).slice(0, 8);
    const around = errors.map((number) =>
      lines.slice(Math.max(0, number - 1), number + 3).filter((line) => line === lines[number] || !chatter.test(line)).join("\n"),
    );
    return [
      whole,
      ...distinct([...around, around.join("\n")]).map((each) => [weightsOf(each), 0.95]),
      ...errors.filter((number) => plain.includes(number)).map((number) => [weightsOf(lines[number]), 0.85]),
    ];
  }

  function rarity(term) {
    const holders = (postings.get(term)?.length ?? 0) / 2;
    const share = (holders + 100 * (common.get(term) ?? 0.01)) / (lessons.length + 100);
    return -Math.log(Math.max(Math.min(share, 0.9), 0.002));
  }

  // The confidence of each lesson that shares a term with the text, by its number.
  function confidences(text) {
    const best = new Map();
    for (const [view, trust] of views(text)) {
      const weights = view.map(([term, weight]) => [term, weight * rarity(term)]);
      const length = Math.hypot(2, ...weights.map(([term, weight]) => (postings.has(term) ? weight : 0.7 * weight)));
      const scores = new Map();
      for (const [term, weight] of weights) {
        const held = postings.get(term) ?? [];
        for (let at = 0; at < held.length; at += 2) {
          scores.set(held[at], (scores.get(held[at]) ?? 0) + (weight * held[at + 1]) / (held[at + 1] + 2.5));
        }
      }
      const tenth = [...scores.values()].sort((one, other) => other - one)[9] ?? 0;
      for (const [number, score] of scores) {
        const confidence = Math.round((1e4 * trust * (score - tenth / 2)) / Math.max(length, 4.5)) / 1e4;
        best.set(number, Math.max(confidence, best.get(number) ?? -Infinity));
      }
    }
    return best;
  }

  const wordsOf = (text) => text.toLowerCase().replace(/(?<!\w)(['"])[\w./@-]{1,60}\1/g, " ").match(/\p{L}+/gu) ?? [];
  const triplesOf = (words) => words.slice(2).map((word, at) => `${words[at]} ${words[at + 1]} ${word}`);

  function quotation(query, text) {
    const held = new Set(triplesOf(wordsOf(text)));
    let best = 0;
    for (const line of query.split("\n").slice(0, 400)) {
      const words = wordsOf(line.slice(0, 2000));
      let run = 0;
      triplesOf(words).forEach((triple, at) => {
        run = held.has(triple) ? Math.max(run + 1, 3) : 0;
        if (run > best && terms(words.slice(at + 3 - run, at + 3).join(" ")).some((term) => !common.has(term))) best = run;
      });
    }
    return 0.07 * Math.min(Math.max(0, best - 3), 4);
  }

  // index/wording.py

  const PIECE = new RegExp(
    `(?<![${W}])['"\`‘“](?<quoted>[^\\s'"\`’”-][^\\s'"\`’”]*)['"\`’”]` +
      `|(?<flag>(?<![${W}-])(?:-- [A-Za-z]\\b|--?[A-Za-z][${W}-]*))|(?<word>[${W}]+(?:[./\\\\@'-]+[${W}]+)*)`,
    "gu",
  );
  const piecesOf = (text) => [...text.matchAll(PIECE)].map(({ groups }) => ({ ...groups, text: groups.quoted ?? groups.flag ?? groups.word }));
  const read = new Map();

  function readLine(line) {
    if (read.has(line)) return read.get(line);
    const [words, names, marks] = [[], new Set(), new Set()];
    for (const { text, flag, word } of piecesOf(normalise(line))) {
      const errorClass = text.match(/^[\w.]*?(\w*(?:Error|Exception))$/);
      if (text === "P" || text === "N") continue;
      if (flag || /^(?:[A-Z]{1,5}\d{3,5}|E[A-Z]{4,}(?<!ERROR)|ERR_\w+)$/.test(text)) {
        marks.add(text);
        words.push(text.toLowerCase());
      } else if (errorClass) words.push(errorClass[1].toLowerCase());
      else if (word && /^\p{L}+(?:'[a-z]+)?$/u.test(text) && !/[a-z][A-Z]/.test(text)) words.push(text.toLowerCase());
      else names.add(text.toLowerCase());
    }
    const pairs = words.slice(1).map((word, at) => `${words[at]}\n${word}`);
    return read.set(line, { words: new Set(words), names, marks, pairs: new Set(pairs) }).get(line);
  }

  function weightOf(word) {
    const found = terms(word);
    if (!found.length) return 0.1;
    return found.every((term) => common.has(term)) ? 0.3 : 1;
  }

  const weigh = (words) => sum(distinct(words).map(weightOf));
  const repeated = (line, pairs) => shared(line.pairs, pairs).flatMap((pair) => pair.split("\n"));

  function mainLine(error) {
    const line = errorLine(error);
    return soundsWrong(line) ? line : (error.split("\n").findLast(soundsWrong) ?? line);
  }

  function messages(text) {
    const lines = ends(linesOf(text), 400);
    const margin = Math.min(...lines.map((line) => line.search(/\S/)));
    return lines.filter((line) => /\S/.test(line[margin]) || soundsWrong(line)).map(readLine);
  }

  function isSameLine(wanted, other, subjects) {
    const words = new Set(repeated(wanted, other.pairs));
    if (!words.size || shared(wanted.marks, other.marks).length < wanted.marks.size) return false;
    const same = distinct([...words, ...shared(wanted.names, other.names)]);
    if (same.length < 3 || weigh(same) < 1.5) return false;
    const isChanged = (name) => wanted.names.has(name) !== other.names.has(name) && !wanted.words.has(name) && !other.words.has(name);
    const absent = weigh([...wanted.words].filter((word) => !words.has(word))) + [...subjects].filter(isChanged).length;
    return weigh(same) >= 0.7 * (weigh(same) + absent);
  }

  function repeats(text, error, subjects) {
    const main = readLine(mainLine(error));
    const lowered = text.toLowerCase();
    if (weigh([...main.words].filter((word) => lowered.includes(word))) <= weigh(main.words) / 2) return false;
    const lines = messages(text);
    if (!lines.some((line) => isSameLine(main, line, subjects))) return false;
    const pairs = new Set(lines.flatMap((line) => [...line.pairs]));
    const wanted = messages(error);
    return weigh(wanted.flatMap((line) => repeated(line, pairs))) >= 0.6 * weigh(wanted.flatMap((line) => [...line.words]));
  }

  function sharesError(query, lesson) {
    const subjects = new Set(piecesOf(lesson.title).map(({ text }) => text.toLowerCase()));
    if (lesson.error && repeats(query, lesson.error, subjects)) return true;
    return query.split("\n").length <= 30 && soundsWrong(query) && repeats(lesson.error ?? lesson.text, query, subjects);
  }

  // recall/answer.py

  function roughWords(text) {
    const spaced = [...rules.separators].reduce((rest, separator) => rest.replaceAll(separator, " "), text);
    return spaced.split(/\s+/).map((word) => word.replace(/\.exe$/, ""));
  }

  function matches(lesson, query) {
    if (!lesson.needles?.some((needle) => query.toLowerCase().includes(needle))) return false;
    try {
      return expression(lesson.pattern).test(query);
    } catch {
      return false; // it has syntax that only Python knows
    }
  }

  function fitsCommand({ program, args = [], has = [], lacks = [] }, line) {
    const [first, ...words] = line.replace(/^\$ /, "").trim().split(/\s+/);
    const holds = (wanted) => words.some((word) => word === wanted || word.startsWith(`${wanted}=`));
    return first.split("/").pop() === program && [...args, ...has].every(holds) && !lacks.some(holds);
  }

  // The score of each lesson that knows the query's very error, or its command.
  function exactly(query) {
    const lines = ends(linesOf(query), 200);
    const [said, words] = [new Set(lines.map(normalise)), new Set(roughWords(query))];
    const commands = lines.flatMap((line) => line.split("`"));
    const scores = new Map();
    lessons.forEach((lesson, number) => {
      const namesTool = words.has(lesson.tool);
      if (said.has(lesson.line) && (namesTool || lesson.telling)) scores.set(number, namesTool ? 1 : 0.99);
      else if (matches(lesson, query)) scores.set(number, 0.98);
      else if (lesson.trigger && commands.some((line) => fitsCommand(lesson.trigger, line))) scores.set(number, 1);
    });
    return scores;
  }

  function candidate(query, lesson, confidence, exact) {
    const likeness = confidence + (confidence > FLOOR / 2 ? quotation(query, lesson.text) : 0);
    const merit = likeness + 0.02 * Math.log(lesson.seen ?? 1);
    if (exact) return { lesson, tier: 1, score: exact, merit };
    const score = sharesError(query, lesson) ? Math.max(likeness, 0.9 + 0.09 * Math.min(merit, 1)) : likeness;
    return { lesson, tier: 2, score, merit };
  }

  function ranked(query) {
    const [exact, found] = [exactly(query), confidences(query)];
    const leaders = [...found.keys()].sort((one, other) => found.get(other) - found.get(one)).slice(0, 100);
    return distinct([...exact.keys(), ...leaders])
      .map((number) => candidate(query, lessons[number], found.get(number) ?? 0, exact.get(number)))
      .sort((one, other) => one.tier - other.tier || other.score - one.score || other.merit - one.merit || (one.lesson.id < other.lesson.id ? -1 : 1));
  }

  // A last word that no lesson has may be one that is still being typed.
  function completed(query) {
    const last = terms(query.match(/\S*$/)[0])[0] ?? "";
    if (last.length < 3 || postings.has(last) || terms(query).length > 5) return query;
    return [query, ...[...postings.keys()].filter((term) => term.startsWith(last)).slice(0, 5)].join(" ");
  }

  // recall/search.py. The page also leaves out what is far below the best.
  window.memkbRank = (typed) => {
    const query = (typed.length > 40000 ? `${typed.slice(0, 20000)}\n${typed.slice(-20000)}` : typed).replace(/\x1b\[[0-?]*[ -/]*[@-~]|\r/g, "");
    const whole = ranked(query);
    const found = whole.length ? whole : ranked(completed(query));
    const near = found.filter(({ score }, place) => !place || score >= 0.4 * Math.min(found[0].score, 1)).slice(0, 20);
    return distinct(near.flatMap(({ lesson }) => [lessons[lesson.successor - 1] ?? lesson, lesson]));
  };
})();

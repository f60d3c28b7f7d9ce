// The ranking of `memkb search`, for a browser. memkb-search.js brings the index and the rules.
//
// Each part names the module that it follows, where the reasons for its rules and numbers stand.
// tests/publish/test_search.py holds both to the same first hit.
(() => {
  "use strict";

  const { rules, lessons } = window.memkbSearch;
  const postings = new Map(window.memkbSearch.terms); // by term: a lesson's number, its weight, and so on
  const stems = new Map(window.memkbSearch.stems);
  const stop = new Set(rules.stop);
  const common = new Map(rules.common);
  const expression = ([source, flags]) => new RegExp(source, flags);

  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const distinct = (values) => [...new Set(values)];
  const shared = (ours, theirs) => [...ours].filter((value) => theirs.has(value));
  const linesOf = (text) => text.split("\n").filter((line) => line.trim());

  // The first and the last of too many values.
  function ends(values, most) {
    if (values.length <= most) return values;
    return [...values.slice(0, most / 2), ...values.slice(-most / 2)];
  }

  // index/analyzer.py

  const W = "\\p{L}\\p{N}_"; // Python's \w, as JavaScript's knows only ASCII
  const CJK_RUN = /[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+/g;
  const TOKEN = new RegExp(`(?:(?<![${W}-])--?(?=[A-Za-z]))?[${W}]+(?:[./:@-]{1,2}[${W}]+)*(?:\\+\\+|#(?![${W}]))?`, "gu");
  const PART = /[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+/g;
  const ENDING = /(?<=...)(?:ations?|ions?|ing|ed|es|ly|s|e)$/;
  const SHORTEST_HASH = 7;
  const LONGEST_NAME = 80;
  const STATUS_DIGITS = 3;

  const isAscii = (text) => /^[\x00-\x7f]*$/.test(text);
  const isHash = (word) => word.length >= SHORTEST_HASH && /^[0-9a-f-]*$/.test(word) && /\d/.test(word);
  const partsOf = (piece) => piece.match(PART) ?? [];

  // The index brings the stem of each word that a lesson has. Any other word's is guessed at.
  function stem(word) {
    if (stems.has(word)) return stems.get(word);
    const bare = word.replace(ENDING, "");
    for (const guess of [word, bare, `${bare}e`, bare.replace(/(.)\1$/, "$1"), bare.replace(/y$/, "i")]) {
      const term = stems.get(guess) ?? guess;
      if (postings.has(term) || common.has(term)) return term;
    }
    return word;
  }

  function wordTerms(typed) {
    const token = typed.normalize("NFKD").replace(/\p{M}/gu, "");
    const lower = token.toLowerCase();
    if (!isAscii(token)) return lower.split(/[^\p{L}\p{N}]+/u).filter(Boolean);
    if (token.length > LONGEST_NAME || isHash(lower)) return [];
    if (/^\d+$/.test(token)) return token.length === STATUS_DIGITS ? [token] : [];
    if (/^-.$/.test(token)) return [token]; // the case of a short flag matters

    const pieces = token.split(/[\W_]+/).filter(Boolean);
    const parts = pieces.flatMap(partsOf).map((part) => part.toLowerCase());
    const stemmed = parts.filter((part) => !stop.has(part) && part.length > 1 && !/^\d/.test(part)).map(stem);
    const isPlainWord = parts.length === 1 && parts[0] === lower;
    if (isPlainWord) return stemmed;
    if (!stemmed.length && /^\d/.test(token)) return [];
    const names = pieces.filter((piece) => partsOf(piece).length > 1).map((piece) => piece.toLowerCase());
    const files = lower.split("/").slice(-1).filter((name) => name.includes("."));
    return distinct([lower, ...files, ...names, ...stemmed]);
  }

  // The terms of each word. Scripts without spaces are indexed by each two characters.
  function tokens(typed) {
    const text = typed.normalize("NFKC");
    const pairs = [];
    for (const run of text.match(CJK_RUN) ?? []) {
      for (let at = 0; at < Math.max(1, run.length - 1); at++) pairs.push([run.slice(at, at + 2)]);
    }
    const words = text.replace(CJK_RUN, " ").match(TOKEN) ?? [];
    return [...pairs, ...words.map(wordTerms)];
  }

  const terms = (text) => tokens(text).flat();

  // shell/signature.py

  const BANNER = expression([`^${rules.banner[0]}`, rules.banner[1]]);
  const NOISE = rules.noise.map(([source, flags, replacement]) => [new RegExp(source, flags), replacement]);
  const STATED_ERROR = /^\W*(?:\S+ )?(?:[\w:]*error|fatal)\b/i;
  const SIGNATURE_CHARS = 400;
  const ERROR_LINES = 200;

  const soundsWrong = (line) => rules.cues.some((cue) => line.toLowerCase().includes(cue));

  function normalise(line) {
    let text = line.trim().slice(0, SIGNATURE_CHARS);
    for (const [noise, replacement] of NOISE) text = text.replace(noise, replacement);
    return text.trim().replace(/\s+/g, " ");
  }

  function errorLine(error) {
    const all = linesOf(error).slice(0, ERROR_LINES);
    if (!all.length || all[0].startsWith("Traceback")) return all.at(-1) ?? "";
    // Gradle gives the cause below this heading.
    const cause = all.slice(0, -1).findIndex((line) => line.includes("What went wrong")) + 1;
    if (cause) return all.slice(cause, cause + 3).find((line) => line.startsWith("> ")) ?? all[cause];
    const telling = all.filter((line) => !BANNER.test(line.trim()));
    const lines = telling.length ? telling : all;
    return lines.find((line) => STATED_ERROR.test(line)) ?? lines.find(soundsWrong) ?? lines[0];
  }

  // index/ranking.py

  const LOGGED = expression(rules.logged);
  const CHATTER = expression(rules.chatter);
  const ALL_IS_WELL = expression(rules.allIsWell);
  const OUTRIGHT_ERROR = /error|fatal|exception|panic/i;
  const FLOOR = 0.735;
  const SHORTEST_LOG = 4;
  const MAX_LINE_CHARS = 1000;
  const MAX_ERRORS = 8;
  const ERRORS_AT_EACH_END = 3;
  const MAX_TERMS = 80;
  const PARTS_EXPONENT = -0.7;
  const TRUST_IN_PASSAGE = 0.95;
  const TRUST_IN_LINE = 0.85;
  const SHARE_OF_OTHER_TERMS = 0.01;
  const PRIOR_LESSONS = 100;
  const COMMONEST = 0.9;
  const RAREST = 0.002;
  const BASELINE_RANK = 10;
  const UNKNOWN_TERM = 0.7;
  const PADDING = 2;
  const LEAST_LENGTH = 4.5;
  const SATURATION = 2.5; // of index/documents.py

  // A query, or a part of one, that is scored by itself.
  function view(text, trust) {
    const weights = new Map();
    for (const token of tokens(text)) {
      for (const term of token) weights.set(term, Math.max(weights.get(term) ?? 0, token.length ** PARTS_EXPONENT));
    }
    return { weights: ends([...weights], MAX_TERMS), trust };
  }

  // The numbers of a log's most telling errors.
  function errorLines(lines) {
    const firstOfKind = new Map();
    lines.forEach((line, number) => {
      const kind = line.replace(/\d+/g, "");
      if (soundsWrong(line.replace(ALL_IS_WELL, "")) && !firstOfKind.has(kind)) firstOfKind.set(kind, number);
    });
    const errors = [...firstOfKind.values()];
    const outright = errors.filter((number) => OUTRIGHT_ERROR.test(lines[number]));
    const ordered = [...outright.slice(0, ERRORS_AT_EACH_END), ...outright.slice(-ERRORS_AT_EACH_END), ...errors];
    return distinct(ordered).slice(0, MAX_ERRORS);
  }

  // An error's line, with the one before and the two after it unless they are chatter.
  function passage(lines, number) {
    const near = lines.slice(Math.max(0, number - 1), number + 3);
    return near.filter((line) => line === lines[number] || !CHATTER.test(line)).join("\n");
  }

  // The whole query and, for a pasted log, each error in it with and without its neighbours.
  function views(text) {
    const lines = linesOf(text).map((line) => line.slice(0, MAX_LINE_CHARS));
    const whole = view(lines.filter((line) => !LOGGED.test(line)).join("\n") || text, 1);
    if (lines.length < SHORTEST_LOG) return [whole];
    const errors = errorLines(lines);
    const passages = errors.map((number) => passage(lines, number));
    const outright = errors.map((number) => lines[number]).filter((line) => OUTRIGHT_ERROR.test(line));
    return [
      whole,
      ...distinct([...passages, passages.join("\n")]).map((each) => view(each, TRUST_IN_PASSAGE)),
      ...outright.map((line) => view(line, TRUST_IN_LINE)),
    ];
  }

  function rarity(term) {
    const holders = (postings.get(term)?.length ?? 0) / 2;
    const expected = PRIOR_LESSONS * (common.get(term) ?? SHARE_OF_OTHER_TERMS);
    const share = (holders + expected) / (lessons.length + PRIOR_LESSONS);
    return -Math.log(Math.max(Math.min(share, COMMONEST), RAREST));
  }

  function lengthOf(weights) {
    const sides = weights.map(([term, weight]) => (postings.has(term) ? weight : UNKNOWN_TERM * weight));
    return Math.max(Math.hypot(PADDING, ...sides), LEAST_LENGTH);
  }

  function scoresOf(weights) {
    const scores = new Map();
    for (const [term, weight] of weights) {
      const held = postings.get(term) ?? [];
      for (let at = 0; at < held.length; at += 2) {
        const number = held[at];
        const inLesson = held[at + 1];
        scores.set(number, (scores.get(number) ?? 0) + (weight * inLesson) / (inLesson + SATURATION));
      }
    }
    return scores;
  }

  // The confidence of each lesson that shares a term with the text, by its number.
  function confidences(text) {
    const best = new Map();
    for (const { weights, trust } of views(text)) {
      const withRarity = weights.map(([term, weight]) => [term, weight * rarity(term)]);
      const length = lengthOf(withRarity);
      const scores = scoresOf(withRarity);
      const bestFirst = [...scores.values()].sort((one, other) => other - one);
      const baseline = (bestFirst[BASELINE_RANK - 1] ?? 0) / 2;
      for (const [number, score] of scores) {
        const confidence = Math.round((1e4 * trust * (score - baseline)) / length) / 1e4;
        best.set(number, Math.max(confidence, best.get(number) ?? -Infinity));
      }
    }
    return best;
  }

  // index/wording.py

  const PIECE = new RegExp(
    `(?<![${W}])['"\`‘“](?<quoted>[^\\s'"\`’”-][^\\s'"\`’”]*)['"\`’”]` +
      `|(?<flag>(?<![${W}-])(?:-- [A-Za-z]\\b|--?[A-Za-z][${W}-]*))|(?<word>[${W}]+(?:[./\\\\@'-]+[${W}]+)*)`,
    "gu",
  );
  const PLACEHOLDERS = ["P", "N"]; // what `normalise` puts for a path and for a number
  const ERROR_CODE = /^(?:[A-Z]{1,5}\d{3,5}|E[A-Z]{4,}(?<!ERROR)|ERR_\w+)$/;
  const ERROR_CLASS = /^[\w.]*?(?<name>\w*(?:Error|Exception))$/;
  const PLAIN_WORD = /^\p{L}+(?:'[a-z]+)?$/u;
  const CAMEL_HUMP = /[a-z][A-Z]/;
  const QUOTED_NAME = /(?<!\w)(['"])[\w./@-]{1,60}\1/g;
  const RARE = 1;
  const COMMON = 0.3;
  const FILLER = 0.1;
  const LEAST_WORDS = 3;
  const LEAST_WEIGHT = 1.5;
  const SAME_LINE = 0.7;
  const SAME_ERROR = 0.6;
  const MAX_LINES = 400;
  const MAX_QUOTED_CHARS = 2000;
  const MAX_PASTED_LINES = 30;
  const UNREMARKABLE_RUN = 3;
  const GAIN_PER_WORD = 0.07;
  const MOST_GAINS = 4;

  const wordsOf = (text) => text.toLowerCase().replace(QUOTED_NAME, " ").match(/\p{L}+/gu) ?? [];
  const triplesOf = (words) => words.slice(2).map((word, at) => `${words[at]} ${words[at + 1]} ${word}`);
  const hasRareTerm = (words) => terms(words.join(" ")).some((term) => !common.has(term));

  // The confidence that a lesson gains by the longest run of its words in the query.
  function quotation(query, text) {
    const held = new Set(triplesOf(wordsOf(text)));
    let longest = 0;
    for (const line of query.split("\n").slice(0, MAX_LINES)) {
      const words = wordsOf(line.slice(0, MAX_QUOTED_CHARS));
      let run = 0;
      triplesOf(words).forEach((triple, at) => {
        const end = at + 3;
        run = held.has(triple) ? Math.max(run + 1, 3) : 0;
        if (run > longest && hasRareTerm(words.slice(end - run, end))) longest = run;
      });
    }
    return GAIN_PER_WORD * Math.min(Math.max(0, longest - UNREMARKABLE_RUN), MOST_GAINS);
  }

  function piecesOf(text) {
    return [...text.matchAll(PIECE)].map(({ groups }) => ({ ...groups, text: groups.quoted ?? groups.flag ?? groups.word }));
  }

  // A tool prints a line's `words` every time, and other `names`. With other `marks` it is another error.
  function parseLine(line) {
    const words = [];
    const names = new Set();
    const marks = new Set();
    for (const { text, flag, word } of piecesOf(normalise(line))) {
      if (PLACEHOLDERS.includes(text)) continue;
      const errorClass = text.match(ERROR_CLASS);
      if (flag || ERROR_CODE.test(text)) {
        marks.add(text);
        words.push(text.toLowerCase());
      } else if (errorClass) {
        words.push(errorClass.groups.name.toLowerCase());
      } else if (word && PLAIN_WORD.test(text) && !CAMEL_HUMP.test(text)) {
        words.push(text.toLowerCase());
      } else {
        names.add(text.toLowerCase());
      }
    }
    const pairs = words.slice(1).map((word, at) => `${words[at]}\n${word}`);
    return { words: new Set(words), names, marks, pairs: new Set(pairs) };
  }

  // The search runs again at every key, on the same lines.
  const parsedLines = new Map();

  function readLine(line) {
    if (!parsedLines.has(line)) parsedLines.set(line, parseLine(line));
    return parsedLines.get(line);
  }

  function weightOf(word) {
    const found = terms(word);
    if (!found.length) return FILLER;
    return found.every((term) => common.has(term)) ? COMMON : RARE;
  }

  const weigh = (words) => sum(distinct(words).map(weightOf));
  // The words of a line that another text has beside the same neighbour.
  const repeated = (line, pairs) => shared(line.pairs, pairs).flatMap((pair) => pair.split("\n"));

  function mainLine(error) {
    const line = errorLine(error);
    if (soundsWrong(line)) return line;
    return error.split("\n").findLast(soundsWrong) ?? line;
  }

  // The lines of an output, but for indented ones, which quote source code and stack frames.
  function messages(text) {
    const lines = ends(linesOf(text), MAX_LINES);
    const margin = Math.min(...lines.map((line) => line.search(/\S/)));
    return lines.filter((line) => /\S/.test(line[margin]) || soundsWrong(line)).map(readLine);
  }

  // `subjects` are the words of the lesson's title.
  function isSameLine(wanted, other, subjects) {
    const words = new Set(repeated(wanted, other.pairs));
    if (!words.size || shared(wanted.marks, other.marks).length < wanted.marks.size) return false;
    const same = distinct([...words, ...shared(wanted.names, other.names)]);
    const present = weigh(same);
    if (same.length < LEAST_WORDS || present < LEAST_WEIGHT) return false;
    const isChanged = (name) => wanted.names.has(name) !== other.names.has(name) && !wanted.words.has(name) && !other.words.has(name);
    const missing = [...wanted.words].filter((word) => !words.has(word));
    const absent = weigh(missing) + RARE * [...subjects].filter(isChanged).length;
    return present >= SAME_LINE * (present + absent);
  }

  // Does a text repeat an error's main line, and most of the rest too?
  function repeats(text, error, subjects) {
    const main = readLine(mainLine(error));
    const lowered = text.toLowerCase();
    if (weigh([...main.words].filter((word) => lowered.includes(word))) <= weigh(main.words) / 2) return false;
    const lines = messages(text);
    if (!lines.some((line) => isSameLine(main, line, subjects))) return false;
    const pairs = new Set(lines.flatMap((line) => [...line.pairs]));
    const wanted = messages(error);
    const whole = weigh(wanted.flatMap((line) => [...line.words]));
    return weigh(wanted.flatMap((line) => repeated(line, pairs))) >= SAME_ERROR * whole;
  }

  function sharesError(query, lesson) {
    const subjects = new Set(piecesOf(lesson.title).map(({ text }) => text.toLowerCase()));
    if (lesson.error && repeats(query, lesson.error, subjects)) return true;
    const isOneError = query.split("\n").length <= MAX_PASTED_LINES && soundsWrong(query);
    return isOneError && repeats(lesson.error ?? lesson.text, query, subjects);
  }

  // recall/exact.py

  const CERTAIN = 1;
  const ERROR_WITHOUT_ITS_TOOL = 0.99;
  const ERROR_BY_PATTERN = 0.98;
  const LINES_AT_EACH_END = 100;

  function roughWords(text) {
    let spaced = text;
    for (const separator of rules.separators) spaced = spaced.replaceAll(separator, " ");
    return spaced.split(/\s+/).map((word) => word.replace(/\.exe$/, ""));
  }

  function matchesPattern(lesson, query) {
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

  // The score of each lesson that knows the query's very error, or its command, by its number.
  function exactScores(query) {
    const lines = ends(linesOf(query), 2 * LINES_AT_EACH_END);
    const errors = new Set(lines.map(normalise));
    const words = new Set(roughWords(query));
    const commands = lines.flatMap((line) => line.split("`"));
    const scores = new Map();
    lessons.forEach((lesson, number) => {
      const hasError = errors.has(lesson.line);
      if (hasError && words.has(lesson.tool)) scores.set(number, CERTAIN);
      else if (hasError && lesson.telling) scores.set(number, ERROR_WITHOUT_ITS_TOOL);
      else if (matchesPattern(lesson, query)) scores.set(number, ERROR_BY_PATTERN);
      else if (lesson.trigger && commands.some((line) => fitsCommand(lesson.trigger, line))) scores.set(number, CERTAIN);
    });
    return scores;
  }

  // recall/answer.py and recall/candidate.py

  const EXACT = 1; // any candidate of this tier comes before all of the next
  const RANKED = 2;
  const CANDIDATES = 100;
  const PLAUSIBLE = FLOOR / 2;
  const SCORE_OF_SAME_ERROR = 0.9;
  const MERIT_SPAN = 0.09;
  const MERIT_OF_REPEATS = 0.02;

  function candidate(query, lesson, confidence, exactScore) {
    let likeness = confidence;
    if (confidence > PLAUSIBLE) likeness += quotation(query, lesson.text);
    const merit = likeness + MERIT_OF_REPEATS * Math.log(lesson.seen ?? 1);
    if (exactScore) return { lesson, tier: EXACT, score: exactScore, merit };
    let score = likeness;
    if (sharesError(query, lesson)) score = Math.max(score, SCORE_OF_SAME_ERROR + MERIT_SPAN * Math.min(merit, 1));
    return { lesson, tier: RANKED, score, merit };
  }

  function bestFirst(one, other) {
    const byId = one.lesson.id < other.lesson.id ? -1 : 1;
    return one.tier - other.tier || other.score - one.score || other.merit - one.merit || byId;
  }

  function ranked(query) {
    const exact = exactScores(query);
    const found = confidences(query);
    const leaders = [...found.keys()].sort((one, other) => found.get(other) - found.get(one)).slice(0, CANDIDATES);
    return distinct([...exact.keys(), ...leaders])
      .map((number) => candidate(query, lessons[number], found.get(number) ?? 0, exact.get(number)))
      .sort(bestFirst);
  }

  // recall/search.py, and what only a search that runs at every key needs

  const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]|\r/g;
  const CHARS_AT_EACH_END = 20000;
  const SHORTEST_PREFIX = 3;
  const MOST_TYPED_TERMS = 5; // a longer query is not completed
  const MOST_COMPLETIONS = 5;
  const NEAR_THE_BEST = 0.4; // of its score; a hit below this is left out
  const MOST_HITS = 20;

  function cleaned(typed) {
    let text = typed;
    if (typed.length > 2 * CHARS_AT_EACH_END) text = `${typed.slice(0, CHARS_AT_EACH_END)}\n${typed.slice(-CHARS_AT_EACH_END)}`;
    return text.replace(TERMINAL_CODES, "");
  }

  // A last word that no lesson has may be one that is still being typed.
  function completed(query) {
    const [lastWord] = query.match(/\S*$/);
    const [prefix = ""] = terms(lastWord);
    if (prefix.length < SHORTEST_PREFIX || postings.has(prefix) || terms(query).length > MOST_TYPED_TERMS) return query;
    const completions = [...postings.keys()].filter((term) => term.startsWith(prefix));
    return [query, ...completions.slice(0, MOST_COMPLETIONS)].join(" ");
  }

  // The lessons to show for a query, the best first. A superseded one follows its successor.
  window.memkbRank = (typed) => {
    const query = cleaned(typed);
    let found = ranked(query);
    if (!found.length) found = ranked(completed(query));
    if (!found.length) return [];
    const [best, ...others] = found;
    const least = NEAR_THE_BEST * Math.min(best.score, 1);
    const hits = [best, ...others.filter(({ score }) => score >= least)].slice(0, MOST_HITS);
    // `successor` counts from 1.
    return distinct(hits.flatMap(({ lesson }) => [lessons[lesson.successor - 1] ?? lesson, lesson]));
  };
})();

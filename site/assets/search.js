// To Material's search, a dash before a word means "without it". Here it is the start of a flag.
(() => {
  const QUERY = 2; // the type of the message that takes a query to the search's worker
  const send = Worker.prototype.postMessage;
  Worker.prototype.postMessage = function (message, ...rest) {
    const isQuery = message?.type === QUERY && typeof message.data === "string";
    const words = isQuery && message.data.replace(/(^|\s)-+/g, "$1").replace(/-/g, " ");
    send.call(this, isQuery ? { ...message, data: words } : message, ...rest);
  };
})();

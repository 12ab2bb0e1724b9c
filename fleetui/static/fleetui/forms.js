// The browser's half of acting once on each submission. The server's is fleetui/common/middleware/once.py.
(() => {
  let answered = 0;
  let sentAt = 0;

  // The second click of a double click may land on the next page, where another button has taken the place.
  document.addEventListener("click", (event) => {
    if (event.detail < 2 || event.target.closest("button")?.form?.getAttribute("method") !== "post") return;
    event.preventDefault();
    event.stopPropagation();
  }, true);

  // A form that htmx sends stays on the page. Once it is answered, sending it again is a new submission.
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.verb === "post") detail.parameters.answered = answered;
  });
  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.requestConfig.verb === "post" && detail.successful) answered += 1;
  });

  // A form may use up what its page shows, such as a draft. A poll that finds it gone must not reload the page.
  addEventListener("submit", (event) => {
    if (!event.defaultPrevented) sentAt = Date.now();
  });
  addEventListener("pageshow", () => (sentAt = 0));
  document.getElementById("poller").addEventListener("htmx:beforeOnLoad", (event) => {
    if (Date.now() - sentAt < 120_000 && event.detail.xhr.getResponseHeader("HX-Refresh")) event.preventDefault();
  });
})();

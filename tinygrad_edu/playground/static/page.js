// Start the page, unless it came from the browser's cache and the site has been built again since.
// This file keeps its address in every build, so that any cached index.html still finds it.
const buildOf = (page) => page.querySelector("meta[name=build]")?.content;

async function isOutdated() {
  const response = await fetch(location.pathname + location.search, { cache: "reload" }).catch(() => null);
  if (!response?.ok) return false; // Offline, the page that is here is the best there is.
  const newest = buildOf(new DOMParser().parseFromString(await response.text(), "text/html"));
  return Boolean(newest) && newest !== buildOf(document);
}

// A tab can stay open for a week. It is not reloaded if it holds work that could not be stored.
document.onvisibilitychange = async () => {
  if (!document.hidden && (await isOutdated()) && document.getElementById("unsaved").hidden) location.reload();
};

if (await isOutdated()) location.reload();
else await import(`./${buildOf(document)}/app.js`);

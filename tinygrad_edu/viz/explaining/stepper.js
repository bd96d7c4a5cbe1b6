// Each stepper brings this script along. It starts those on the page that have not been started.
for (const stepper of document.querySelectorAll(".tg-stepper")) {
  if (stepper.tgStarted) continue;
  stepper.tgStarted = true;
  const part = (name) => stepper.querySelector(".tg-" + name);
  const slider = stepper.querySelector("input");
  const last = Number(slider.max);
  const captions = stepper.querySelectorAll(".tg-caption");
  let frame = 0;
  let timer = null;

  const show = (wanted) => {
    frame = slider.value = Math.max(0, Math.min(last, wanted));
    for (const element of stepper.querySelectorAll("[data-from]")) {
      const { from, until = Infinity } = element.dataset;
      element.classList.toggle("tg-off", frame < from || frame >= until);
    }
    for (const element of stepper.querySelectorAll("[data-lit]")) {
      element.classList.toggle("tg-lit", element.dataset.lit.split(" ").includes(String(frame)));
    }
    stepper.dataset.phase = captions[frame].dataset.phase;
    part("phase").textContent = `${stepper.dataset.phase} · ${frame} / ${last}`;
    // Not `disabled`: a disabled button would drop the focus, and the arrow keys with it.
    part("previous").ariaDisabled = frame === 0;
    part("next").ariaDisabled = frame === last;
    follow(stepper.querySelector(".edge.tg-lit") || stepper.querySelector(".tg-lit"));
  };

  // Scroll a large picture to what is lit, and leave the page where it is.
  const follow = (lit) => {
    if (!lit) return;
    const view = part("picture").getBoundingClientRect();
    const box = lit.getBoundingClientRect();
    const offset = (from, to) => (box[from] + box[to] - view[from] - view[to]) / 2;
    part("picture").scrollBy(offset("left", "right"), offset("top", "bottom"));
  };

  const pause = () => {
    clearInterval(timer);
    timer = null;
    part("play").textContent = "Play";
  };
  const playOrPause = () => {
    if (timer) return pause();
    show(frame === last ? 0 : frame + 1);
    part("play").textContent = "Pause";
    timer = setInterval(() => {
      show(frame + 1);
      if (frame === last || !stepper.isConnected) pause();
    }, 1500);
  };
  const go = (wanted) => {
    pause();
    show(wanted);
  };

  part("previous").onclick = () => go(frame - 1);
  part("next").onclick = () => go(frame + 1);
  part("play").onclick = playOrPause;
  slider.oninput = () => go(Number(slider.value));

  // On a page of its own it takes every key. In a notebook it needs the focus.
  const isAlone = document.body.classList.contains("tg-page");
  (isAlone ? document : stepper).addEventListener("keydown", (event) => {
    const frames = { ArrowLeft: frame - 1, ArrowRight: frame + 1, Home: 0, End: last };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in frames) go(frames[event.key]);
    else if (event.key === " " && !event.target.matches("summary")) playOrPause();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  part("controls").hidden = part("captions").hidden = false;
  show(0);
}

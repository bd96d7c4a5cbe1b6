// Each stepper brings this script along. It starts those on the page that have not been started.
for (const stepper of document.querySelectorAll(".tg-stepper")) {
  if (stepper.tgStarted) continue;
  stepper.tgStarted = true;
  const part = (name) => stepper.querySelector(".tg-" + name);
  const slider = stepper.querySelector("input");
  const last = Number(slider.max);
  const captions = stepper.querySelectorAll(".tg-caption");
  const svg = part("picture").querySelector("svg");
  const graph = svg?.firstElementChild;
  const wholeView = svg?.getAttribute("viewBox");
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
    const { phase, counter, equation } = captions[frame].dataset;
    stepper.dataset.phase = phase;
    part("phase").textContent = `${phase} ${counter}`.trim();
    // Not `disabled`: a disabled button would drop the focus, and the arrow keys with it.
    part("previous").ariaDisabled = frame === 0;
    part("next").ariaDisabled = frame === last;
    part("now")?.classList.remove("tg-now");
    part("equations").children[equation]?.classList.add("tg-now");
    arrange();
  };

  const arrange = () => {
    fitCaption(captions[frame], part("captions"));
    const list = part("equations");
    const now = part("now");
    if (now) list.scrollTop = now.offsetTop - Math.max(0, list.clientHeight - now.offsetHeight) / 2;
    if (svg) fitPicture(part("picture"));
  };

  // A long caption gets smaller type, then fewer rows and columns of each tensor, then the room of
  // the equations, and at last only the tensors' shapes.
  const TRIES = [[20, 6], [18, 6], [16, 6], [14, 6], [14, 4], [14, 3], [12, 3], [12, 2], [12, 2, true], [12, 0, true]];
  const fitCaption = (caption, room) => {
    caption.tgWhole ??= caption.innerHTML;
    for (const [size, most, isLong = false] of TRIES) {
      caption.innerHTML = caption.tgWhole;
      caption.style.fontSize = `${size}px`;
      stepper.classList.toggle("tg-long", isLong);
      for (const table of caption.querySelectorAll("table")) {
        const shorten = (list) => [...list].slice(most).map((extra) => extra.remove()).length;
        if (!most) table.replaceWith(`[${table.dataset.shape} entries]`);
        else {
          for (const row of table.rows) if (shorten(row.cells)) row.lastChild.textContent = "⋯";
          if (shorten(table.rows)) for (const cell of table.rows[most - 1].cells) cell.textContent = "⋮";
        }
      }
      if (room.scrollHeight <= room.clientHeight && room.scrollWidth <= room.clientWidth) break;
    }
  };

  // The picture's text is 12 units high, so it never shrinks. It scrolls to the step instead.
  const fitPicture = (room) => {
    const view = (box, largest) => {
      svg.setAttribute("viewBox", box);
      const { width, height } = svg.viewBox.baseVal;
      const fitting = Math.min((room.offsetWidth - 1) / width, (room.offsetHeight - 1) / height);
      const scale = Math.max(1, Math.min(fitting, largest));
      svg.style.width = `${Math.ceil(scale * width)}px`;
      svg.style.height = `${Math.ceil(scale * height)}px`;
    };
    const excess = ({ width, height }) => Math.max(width - room.clientWidth, height - room.clientHeight);
    svg.replaceChildren(graph);
    graph.classList.remove("tg-off");
    view(wholeView, 2.5);
    const ids = captions[frame].dataset.boxes.split(" ");
    const [result, ...inputs] = ids.map((id) => svg.querySelector(`[data-box="${id}"]`));
    let step = around([result, ...inputs, ...svg.querySelectorAll(".edge.tg-lit")]);
    if (inputs.length && excess(step) > -2) {
      // The boxes are too far apart. They are shown on their own, with as many inputs as fit.
      svg.style.width = svg.style.height = 0; // The scroll bars go, and free their room.
      const tried = inputs.slice(0, 8).flatMap((_, i) =>
        [true, false].map((isUpright) => closeUp(result, inputs.slice(0, i + 1), isUpright)));
      const best = tried.reduce((a, b) => (excess(b) <= Math.max(0, excess(a)) ? b : a));
      graph.classList.add("tg-off");
      svg.insertAdjacentHTML("beforeend", best.html);
      view(`0 0 ${best.width} ${best.height}`, 1.25);
      step = around([svg]);
    }
    const { x, y } = room.getBoundingClientRect();
    room.scrollLeft += step.x - x + (step.width - room.clientWidth) / 2;
    room.scrollTop += step.y - y + (step.height - room.clientHeight) / 2;
  };

  // Copies of some boxes, with the inputs to the left of the result or above it.
  const closeUp = (result, inputs, isUpright) => {
    const turned = (along, across) => (isUpright ? [across, along] : [along, across]);
    const size = (node) => turned(node.getBBox().width, node.getBBox().height);
    const copy = (node, along, across) => {
      const [[x, y], was] = [turned(along, across), node.getBBox()];
      return `<g transform="translate(${x - was.x} ${y - was.y})">${node.outerHTML}</g>`;
    };
    const GAP = 4, ARROW = 28;
    const tail = GAP + Math.max(...inputs.map((node) => size(node)[0]));
    const needed = inputs.reduce((sum, node) => sum + size(node)[1] + GAP, GAP);
    const breadth = Math.max(needed, size(result)[1] + 2 * GAP);
    let html = copy(result, tail + ARROW, (breadth - size(result)[1]) / 2);
    let at = GAP + (breadth - needed) / 2;
    let path = "";
    for (const node of inputs) {
      html += copy(node, tail - size(node)[0], at);
      const middle = at + size(node)[1] / 2;
      path += `M${turned(tail, middle)} ${turned(tail + 9, middle)} ${turned(tail + 9, breadth / 2)}`;
      at += size(node)[1] + GAP;
    }
    const tip = (back, aside) => turned(tail + ARROW - back, breadth / 2 + aside);
    html += `<g class="edge tg-lit"><path fill="none" d="${path} L${tip(9, 0)}"/>
      <polygon points="${tip(2, 0)} ${tip(11, 4)} ${tip(11, -4)}"/></g>`;
    const [width, height] = turned(tail + ARROW + size(result)[0] + GAP, breadth);
    return { width, height, html };
  };

  // The rectangle around some parts, on the screen.
  const around = (parts) => {
    const boxes = parts.map((element) => element.getBoundingClientRect());
    const [x, y] = ["x", "y"].map((side) => Math.min(...boxes.map((box) => box[side])));
    const width = Math.max(...boxes.map((box) => box.right)) - x;
    return { x, y, width, height: Math.max(...boxes.map((box) => box.bottom)) - y };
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
    const [back, on] = [frame - 1, frame + 1]; // A presenter's clicker sends PageUp and PageDown.
    const frames = { ArrowLeft: back, PageUp: back, ArrowRight: on, PageDown: on, Home: 0, End: last };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in frames) go(frames[event.key]);
    else if (event.key === " " && !event.target.matches("button")) playOrPause();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  part("still")?.remove();
  part("live").hidden = false;
  part("live").style.display = "";
  show(0);
  new ResizeObserver(arrange).observe(stepper);
}

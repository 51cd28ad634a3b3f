// Every text from a user, a model or a file goes in as a text node, never as markup.
const $ = (id) => document.getElementById(id);
const RETRY_MS = 2000;
let following = new AbortController();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const state = (name) => element("span", `state ${name}`, name.replaceAll("_", " "));
const fold = (title, ...body) => element("details", "", element("summary", "", ...title), ...body);

class Refusal extends Error {}

async function api(route, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/runs${route}`, { ...options, headers });
  $("sign-in").hidden = response.status !== 401;
  if (response.status === 401) throw new Refusal(token ? "That token was refused." : "");
  if (!response.ok) throw new Refusal((await response.json()).err_msg);
  return response;
}

const reporting = (action) => async (event) => {
  event?.preventDefault();
  $("problem").textContent = "";
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError") return;
    $("problem").textContent = error instanceof Refusal ? error.message : "The server cannot be reached.";
  }
};

function showStatus(status) {
  Object.assign($("status"), { textContent: status, className: status });
  const isGoing = status === "queued" || status === "running";
  $("cancel").hidden = !isGoing;
  $("report").hidden = $("download").hidden = isGoing;
  document.title = `${status} · babycoder`;
}

function diffView(diff) {
  const lines = diff.trimEnd().split("\n");
  const kinds = { "+": "added", "-": "removed", "@": "soft" };
  const body = lines.slice(Math.max(0, lines.findIndex((line) => line.startsWith("@@"))));
  return element("pre", "diff", ...body.slice(0, 2000).map((line) => element("span", kinds[line[0]] ?? "", line)));
}

function viewOfRun() {
  const tasks = new Map();
  let previous = "";
  const setState = (id, name) => tasks.get(id)?.querySelector(".state").replaceWith(state(name));
  const show = {
    started(event) {
      showStatus("running");
      $("facts").textContent = `run ${event.run_id} · model ${event.model} · sandbox ${event.sandbox}`;
    },
    planned(event) {
      for (const task of event.tasks.filter((task) => !tasks.has(task.id))) {
        const title = [state("waiting"), element("code", "", task.file_path ?? task.command ?? ""), ` ${task.description}`];
        tasks.set(task.id, fold(title, element("pre", "")));
        $("tasks").append(tasks.get(task.id));
      }
    },
    task_started: (event) => setState(event.task_id, "running"),
    task_finished(event) {
      setState(event.task_id, event.status);
      if (event.reason) tasks.get(event.task_id)?.append(element("p", "soft", event.reason));
    },
    delta(event) {
      const task = tasks.get(event.task_id);
      if (!task) return;
      const output = task.querySelector("pre");
      if (output.dataset.call !== event.call) output.replaceChildren();
      output.dataset.call = event.call;
      output.append(event.text);
      output.scrollTop = output.scrollHeight;
      task.open = true;
    },
    command_finished(event) {
      tasks.get(event.task_id)?.querySelector("pre").replaceChildren(`$ ${event.command}\n${event.stdout}${event.stderr}`);
    },
    file_changed(event) {
      $("changes").append(fold([state(event.change), element("code", "", event.path)], diffView(event.diff)));
    },
    check_finished(event) {
      if (event.stage === "before") return;
      // Only the latest round describes the present files.
      if (previous !== "check_finished") $("checks").replaceChildren();
      $("checks").append(fold([state(event.outcome), event.name], element("pre", "", event.output || "No output.")));
    },
    warning: (event) => $("notes").append(element("p", event.level === "info" ? "soft" : "dropped", event.message)),
    finished(event) {
      showStatus(event.status);
      $("reason").textContent = event.reason;
      const { calls, prompt_tokens, completion_tokens } = event.usage;
      $("facts").append(` · ${calls} call${calls === 1 ? "" : "s"} · ${(prompt_tokens + completion_tokens).toLocaleString()} tokens · ${event.seconds} s`);
      for (const task of tasks.values()) task.open = false;
      for (const unfinished of $("tasks").querySelectorAll(".running")) unfinished.replaceWith(state("stopped"));
      // A dropped candidate's failures say nothing of the files that stayed.
      if (event.status === "failed") $("checks").prepend(element("p", "soft", "The last round. The report has them all."));
    },
  };
  return (event) => {
    show[event.event]?.(event);
    previous = event.event;
  };
}

async function* eventsOf(id, signal) {
  const reader = (await api(`/${id}/events`, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice(6)));
  }
}

async function showOutcome(id, signal) {
  const names = await (await api(`/${id}/files`, { signal })).json();
  $("files").replaceChildren(...names.slice(0, 500).map((name) => fileView(id, name)));
  if (!$("changes").children.length) return;
  const diff = await (await api(`/${id}/diff`, { signal })).text();
  const parts = diff.split(/^diff --git a\//m).slice(1);
  $("changes").replaceChildren(...parts.map((part) => {
    const view = fold([element("code", "", part.split(" b/")[0])], diffView(part));
    return Object.assign(view, { open: parts.length <= 5 });
  }));
}

function fileView(id, name) {
  const content = element("pre", "");
  const view = fold([element("code", "", name)], content);
  view.addEventListener("toggle", async () => {
    const route = `/${id}/files/${name.split("/").map(encodeURIComponent).join("/")}`;
    content.textContent = await api(route).then((response) => response.text(), (error) => error.message);
  }, { once: true });
  return view;
}

async function follow(id, signal) {
  const run = await (await api(`/${id}`, { signal })).json();
  for (const part of ["tasks", "checks", "changes", "files", "notes", "reason", "facts", "problem"]) $(part).replaceChildren();
  $("asked").textContent = run.objective;
  $("run").hidden = $("cancel").disabled = false;
  showStatus("queued");
  const show = viewOfRun();
  for await (const event of eventsOf(id, signal)) {
    show(event);
    if (event.event === "finished") return Promise.all([showOutcome(id, signal), listRuns()]);
  }
  throw new Error("The stream ended early.");
}

async function listRuns() {
  const runs = await (await api("")).json();
  const link = (run) => Object.assign(element("a", "", state(run.status), run.objective), { href: `#${run.id}` });
  $("latest").replaceChildren(...runs.map(link));
}

const runId = () => encodeURIComponent(location.hash.slice(1));

const load = reporting(async () => {
  following.abort();
  const { signal } = (following = new AbortController());
  $("run").hidden = true;
  await listRuns();
  // A run outlives a restart of the server, so the page waits for it.
  while (runId()) {
    try {
      return await follow(runId(), signal);
    } catch (error) {
      if (signal.aborted || error instanceof Refusal) throw error;
      $("problem").textContent = "The server cannot be reached. Trying again…";
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
});

// A link could not carry the token, so these come through fetch.
async function save(route, attributes) {
  const href = URL.createObjectURL(await (await api(`/${runId()}/${route}`)).blob());
  Object.assign(element("a", ""), { href, ...attributes }).click();
}

$("start").onsubmit = reporting(async () => {
  const body = JSON.stringify({ objective: $("objective").value });
  location.hash = (await (await api("", { method: "POST", body })).json()).id;
});
$("objective").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("start").requestSubmit();
};
$("sign-in").onsubmit = (event) => {
  sessionStorage.setItem("token", $("token").value.trim());
  return load(event);
};
$("cancel").onclick = reporting(async () => {
  await api(`/${runId()}/cancel`, { method: "POST" });
  $("cancel").disabled = true;
});
$("report").onclick = reporting(() => save("report", { target: "_blank" }));
$("download").onclick = reporting(() => save("download", { download: `${runId()}.zip` }));
addEventListener("hashchange", load);
load();

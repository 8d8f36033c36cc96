//! Drives headless Chromium through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Project;

/// Chromium reads commands from descriptor 3 and answers on 4. Only without its sandbox does it run as root.
const START: &str = r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox
exec timeout 300 chromium "$@" --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
  --disable-component-update --disable-sync --user-data-dir=profile --window-size=1280,800 --remote-debugging-pipe \
  3<&0 4>&1 </dev/null >chromium.log 2>&1"#;

/// A browser with one tab.
pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
}

impl Browser {
    pub fn start(project: &Project) -> Browser {
        let mut command = project.command("sh");
        let mut process = command.args(["-c", START]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, answers, session: None, events: Vec::new() };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let session = browser.call("Target.attachToTarget", json!({"targetId": tab, "flatten": true}));
        browser.session = Some(session["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    pub fn open(&mut self, project: &Project, page: &str) {
        self.events.clear();
        self.call("Page.navigate", json!({"url": format!("file://{}", project.path(page).display())}));
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            let event = self.receive();
            self.events.push(event);
        }
    }

    /// The value of an expression, in which `$` finds an element and `$$` lists the texts of several.
    #[track_caller]
    pub fn ask(&mut self, expression: &str) -> Value {
        let helpers = "const $ = (it) => document.querySelector(it), \
            $$ = (it) => [...document.querySelectorAll(it)].map((found) => found.textContent);";
        let expression = format!("{{ {helpers} {expression} }}");
        let mut answer = self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{answer:#}");
        answer["result"]["value"].take()
    }

    /// Clicks with the mouse near the top left of the element that an expression gives.
    pub fn click(&mut self, element: &str) {
        let place = self.ask(&format!(
            "const it = {element}; it.scrollIntoView({{block: 'nearest'}}); it.getBoundingClientRect().toJSON()"
        ));
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() + 5.0);
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }

    /// Presses keys, whose names are separated by spaces.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (code, text) = match key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                "Escape" => (27, ""),
                _ => (0, key),
            };
            for kind in ["keyDown", "keyUp"] {
                self.call(
                    "Input.dispatchKeyEvent",
                    json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code}),
                );
            }
        }
    }

    /// Asserts that the page follows the system's colours, has raised no error and has asked for nothing but itself.
    #[track_caller]
    pub fn assert_well_behaved(&mut self) {
        for (scheme, text) in [("dark", "rgb(255, 255, 255)"), ("light", "rgb(0, 0, 0)")] {
            self.call(
                "Emulation.setEmulatedMedia",
                json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
            );
            assert_eq!(self.ask("getComputedStyle(document.body).color"), text);
        }
        assert_eq!(self.ask("document.querySelectorAll('script, img').length"), 2);
        let is_complaint = |event: &&Value| match event["method"].as_str().unwrap() {
            "Network.requestWillBeSent" => {
                event["params"]["type"] != "Document" && event["params"]["request"]["url"] != "data:,"
            }
            method => ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"].contains(&method),
        };
        assert_eq!(self.events.iter().find(is_complaint), None);
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut message = json!({"id": 1, "method": method, "params": params});
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut received = self.receive();
            if received["id"] == 1 {
                assert!(received["error"].is_null(), "{method}: {received}");
                return received["result"].take();
            }
            self.events.push(received);
        }
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.answers.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium has stopped; `cargo xtask test` installs it");
        serde_json::from_slice(&message).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends when its pipe is closed, which `wait` does first.
        let _ = self.process.wait();
    }
}

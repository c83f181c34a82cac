//! Follows `docs/modders/tutorial.md` in a folder outside the repository.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Stdio;

use crate::projects::*;

/// Saves each `lua` block as the file that its first line names, runs each `sh` block line by line,
/// applies each `diff` block to the script, and expects each `text` block's lines in the latest
/// command's output, whatever their numbers.
#[test]
fn the_tutorial_works_as_written() {
    let home = tempfile::tempdir().unwrap();
    let page = fs::read_to_string(repository().join("docs/modders/tutorial.md")).unwrap();
    let mut folder = home.path().to_owned();
    let mut output = String::new();
    let mut commands = 0;
    for (kind, block) in
        page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
    {
        match kind {
            "sh" => {
                for line in block.lines() {
                    match line.strip_prefix("cd ") {
                        Some(project) => folder.push(project),
                        None if line.starts_with("retick serve")
                            || line.starts_with("retick dev") =>
                        {
                            serve(&folder, line)
                        }
                        None => output = follow(&folder, line),
                    }
                    commands += 1;
                }
            }
            "diff" => {
                let side = |other: char| -> String {
                    let kept = block.lines().filter(|line| !line.starts_with(other));
                    kept.map(|line| format!("{}\n", line.get(1..).unwrap_or(""))).collect()
                };
                let script = if folder == home.path() { "blink.lua" } else { "src/main.lua" };
                edit(&folder.join(script), &side('+'), &side('-'));
            }
            "lua" => {
                let file = block.lines().next().unwrap().strip_prefix("-- ").unwrap();
                fs::write(folder.join(file), block).unwrap();
            }
            "text" => {
                for line in block.lines() {
                    assert!(wording(&output).contains(&wording(line)), "{output}");
                }
            }
            _ => panic!("the tutorial has a block of `{kind}`"),
        }
    }
    assert!(commands >= 6);
}

/// A command that ends in `# fails` must.
fn follow(folder: &Path, line: &str) -> String {
    let output = attempt(folder, line);
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), !line.ends_with("# fails"), "`{line}`:\n{text}");
    text
}

fn wording(text: &str) -> String {
    text.chars().filter(|character| character.is_alphabetic()).collect()
}

fn serve(folder: &Path, line: &str) {
    let mut server = command("bash", folder);
    let mut server = server
        .args(["-c", &format!("exec {line} --listen 127.0.0.1:0")])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let address = lines.find_map(|line| {
        Some(
            line.split_once("http://")?
                .1
                .split(|it: char| it == '/' || it.is_whitespace())
                .next()?
                .to_owned(),
        )
    });
    let mut page = String::new();
    let fetched = address.map(|address| {
        let mut stream = TcpStream::connect(&address)?;
        write!(stream, "GET / HTTP/1.0\r\nHost: {address}\r\n\r\n")
            .and_then(|()| stream.read_to_string(&mut page))
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(page.contains("<canvas"), "{fetched:?}: {page}");
}

//! The steps of `interpreters/build` that a C compiler cannot do.

mod contract;
mod unwind;

use std::{env, fs};

use anyhow::{Result, bail};
use heck::{ToLowerCamelCase, ToSnakeCase};

const USAGE: &str = "usage: contract snake|camel WIT_FOLDER OUTPUT, or unwind MODULE OUTPUT";

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["contract", "snake", wit, output] => {
            fs::write(output, contract::generate(wit, str::to_snake_case)?)?
        }
        ["contract", "camel", wit, output] => {
            fs::write(output, contract::generate(wit, str::to_lower_camel_case)?)?
        }
        ["unwind", module, output] => fs::write(output, unwind::rewrite(&fs::read(module)?)?)?,
        _ => bail!(USAGE),
    }
    Ok(())
}

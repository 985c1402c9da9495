// One way to end for each first byte of the input, and a setting for it by the second.
use std::{env, fs, panic, process, thread};

#[inline(never)]
fn index(input: &[u8]) -> u8 {
    input[input.len() + input[1] as usize]
}

#[inline(never)]
fn unwrap(input: &[u8]) -> u8 {
    *input.get(1000).unwrap()
}

#[inline(never)]
fn unwrap_again(input: &[u8]) -> u8 {
    *input.get(2000).unwrap()
}

#[inline(never)]
fn add(input: &[u8]) -> u8 {
    input[0] + 200
}

// The standard library gives its own place for this panic.
#[inline(never)]
fn reserve(input: &[u8]) -> u8 {
    Vec::<u64>::with_capacity(usize::MAX - input.len()).capacity() as u8
}

#[inline(never)]
fn reserve_again(input: &[u8]) -> u8 {
    Vec::<u64>::with_capacity(usize::MAX - 2 * input.len()).capacity() as u8 / 2
}

fn misbehave(input: &[u8]) -> u8 {
    match input[0] {
        b'i' => index(input),
        b'u' => unwrap(input),
        b'U' => unwrap_again(input),
        b'a' => add(input),
        b'c' => reserve(input),
        b'C' => reserve_again(input),
        b'x' => process::abort(),
        b'e' => process::exit(101),
        _ => 0,
    }
}

fn main() {
    let mut input = fs::read(env::args().nth(1).unwrap()).unwrap();
    input.extend([0, 0]);
    match input[1] {
        b'T' => {
            let copy = input.clone();
            thread::spawn(move || misbehave(&copy)).join().unwrap();
        }
        b'H' => panic::set_hook(Box::new(|_| eprintln!("sorry"))),
        b'J' => drop(panic::catch_unwind(|| unwrap(&[]))),
        _ => (),
    }
    println!("{}", misbehave(&input));
}

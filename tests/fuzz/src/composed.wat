;; A script of two components that pass each other values of many types, through adapters.
(component
  (import "wasi:io/poll@0.2.0" (instance $poll
    (export "pollable" (type $pollable (sub resource)))
    (export "[method]pollable.block" (func (param "self" (borrow $pollable))))))
  (alias export $poll "pollable" (type $pollable))
  (core func $drop (canon resource.drop $pollable))
  (core func $block (canon lower (func $poll "[method]pollable.block")))
  (core module $waiter
    (import "wasi" "drop" (func (param i32)))
    (import "wasi" "block" (func (param i32))))
  (core instance (instantiate $waiter
    (with "wasi" (instance (export "drop" (func $drop)) (export "block" (func $block))))))

  (component $library
    (core module $code
      (memory (export "memory") 1)
      (global $calls (mut i32) (i32.const 0))
      (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64)
      (func (export "free") (param i32))
      (func (export "echo") (param i32 i32 i32 i32 i32 f32) (result i32)
        (global.set $calls (i32.const 1))
        (f32.store (i32.const 0) (f32.sqrt (local.get 5)))
        i32.const 8))
    (core instance $code (instantiate $code))
    (func (export "echo")
      (param "text" string) (param "rows" (list (tuple u8 char))) (param "scale" (option f32))
      (result (result string (error u64)))
      (canon lift (core func $code "echo") (memory (core memory $code "memory"))
        (realloc (core func $code "realloc")) (post-return (core func $code "free")))))
  (instance $library (instantiate $library))

  (component $script
    (import "echo" (func $echo
      (param "text" string) (param "rows" (list (tuple u8 char))) (param "scale" (option f32))
      (result (result string (error u64)))))
    (core module $heap
      (memory (export "memory") 1)
      (data (i32.const 16) "hello")
      (data (i32.const 24) "again")
      (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64))
    (core instance $heap (instantiate $heap))
    (core func $echo (canon lower (func $echo)
      (memory (core memory $heap "memory")) (realloc (core func $heap "realloc"))))
    (core module $code
      (import "heap" "memory" (memory 1))
      (import "library" "echo" (func (param i32 i32 i32 i32 i32 f32 i32)))
      (func (export "run") (param i32 i32 i32 i32 i32 i32) (result i32) i32.const 0))
    (core instance $code (instantiate $code
      (with "heap" (instance $heap))
      (with "library" (instance (export "echo" (func $echo))))))
    (func (export "run")
      (param "system" u32) (param "tick" u32) (param "entities" (list u32))
      (param "columns" (list (list u32))) (result (list (list u32)))
      (canon lift (core func $code "run")
        (memory (core memory $heap "memory")) (realloc (core func $heap "realloc")))))
  (instance $script (instantiate $script (with "echo" (func $library "echo"))))
  (export "retick:rules/INTERFACE@1.0.0" (instance $script)))

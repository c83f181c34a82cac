;; What every script in a browser is linked to: its fuel, its way to the host, and those relaxed SIMD
;; instructions whose deterministic form is more than one instruction.
(module
  (import "host" "memory" (memory 0))
  (import "host" "answer_import" (func $answer_import (param i32) (result i32)))
  (import "host" "fused32" (func $fused32 (param f32 f32 f32) (result f32)))
  (import "host" "fused64" (func $fused64 (param f64 f64 f64) (result f64)))
  ;; Its first eight bytes hold the fuel while the host runs.
  (import "exchange" "address" (global $exchange i32))

  (global $fuel (export "fuel") (mut i64) (i64.const 0))

  (func $enter_guest (export "enter_guest")
    (global.set $fuel (i64.load (global.get $exchange))))

  (func $leave_guest (export "leave_guest")
    (i64.store (global.get $exchange) (global.get $fuel)))

  ;; The host cannot trap, so it says no, and this traps for it.
  (func (export "call_host") (param $import i32) (local $may_go_on i32)
    (call $leave_guest)
    (local.set $may_go_on (call $answer_import (local.get $import)))
    (call $enter_guest)
    (if (i32.eqz (local.get $may_go_on)) (then unreachable)))

  (func $f32x4_madd (export "f32x4_madd") (param $a v128) (param $b v128) (param $c v128) (result v128)
    (local.get $a)
    (f32x4.replace_lane 0 (call $fused32
      (f32x4.extract_lane 0 (local.get $a)) (f32x4.extract_lane 0 (local.get $b)) (f32x4.extract_lane 0 (local.get $c))))
    (f32x4.replace_lane 1 (call $fused32
      (f32x4.extract_lane 1 (local.get $a)) (f32x4.extract_lane 1 (local.get $b)) (f32x4.extract_lane 1 (local.get $c))))
    (f32x4.replace_lane 2 (call $fused32
      (f32x4.extract_lane 2 (local.get $a)) (f32x4.extract_lane 2 (local.get $b)) (f32x4.extract_lane 2 (local.get $c))))
    (f32x4.replace_lane 3 (call $fused32
      (f32x4.extract_lane 3 (local.get $a)) (f32x4.extract_lane 3 (local.get $b)) (f32x4.extract_lane 3 (local.get $c)))))

  (func (export "f32x4_nmadd") (param $a v128) (param $b v128) (param $c v128) (result v128)
    (call $f32x4_madd (f32x4.neg (local.get $a)) (local.get $b) (local.get $c)))

  (func $f64x2_madd (export "f64x2_madd") (param $a v128) (param $b v128) (param $c v128) (result v128)
    (local.get $a)
    (f64x2.replace_lane 0 (call $fused64
      (f64x2.extract_lane 0 (local.get $a)) (f64x2.extract_lane 0 (local.get $b)) (f64x2.extract_lane 0 (local.get $c))))
    (f64x2.replace_lane 1 (call $fused64
      (f64x2.extract_lane 1 (local.get $a)) (f64x2.extract_lane 1 (local.get $b)) (f64x2.extract_lane 1 (local.get $c)))))

  (func (export "f64x2_nmadd") (param $a v128) (param $b v128) (param $c v128) (result v128)
    (call $f64x2_madd (f64x2.neg (local.get $a)) (local.get $b) (local.get $c)))

  ;; The sums of neighbouring products. Both operands count as signed, and a sum wraps.
  (func (export "dot") (param $a v128) (param $b v128) (result v128)
    (i8x16.shuffle 0 1 4 5 8 9 12 13 16 17 20 21 24 25 28 29
      (i32x4.extadd_pairwise_i16x8_s (i16x8.extmul_low_i8x16_s (local.get $a) (local.get $b)))
      (i32x4.extadd_pairwise_i16x8_s (i16x8.extmul_high_i8x16_s (local.get $a) (local.get $b)))))

  ;; The exact sums of four products each, added to $c.
  (func (export "dot_add") (param $a v128) (param $b v128) (param $c v128) (result v128)
    (local $low v128) (local $high v128)
    (local.set $low (i32x4.extadd_pairwise_i16x8_s (i16x8.extmul_low_i8x16_s (local.get $a) (local.get $b))))
    (local.set $high (i32x4.extadd_pairwise_i16x8_s (i16x8.extmul_high_i8x16_s (local.get $a) (local.get $b))))
    (i32x4.add
      (local.get $c)
      (i32x4.add
        (i8x16.shuffle 0 1 2 3 8 9 10 11 16 17 18 19 24 25 26 27 (local.get $low) (local.get $high))
        (i8x16.shuffle 4 5 6 7 12 13 14 15 20 21 22 23 28 29 30 31 (local.get $low) (local.get $high))))))

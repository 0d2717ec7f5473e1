--  SPDX-License-Identifier: MIT
--  The loops of arrays.c, on GNAT's packed arrays.
with Interfaces; use Interfaces;

package Packed_Arrays is
   type Numbers is array (0 .. 4095) of Unsigned_32 with Convention => C;

   type Get_Loop is access function (Indexes : Numbers) return Unsigned_32
     with Convention => C;
   type Set_Loop is access procedure (Indexes, Values : Numbers)
     with Convention => C;

   type Loops is record
      Get : Get_Loop;
      Set : Set_Loop;
   end record with Convention => C;

   procedure Find (Bits : Integer; Found : out Loops)
     with Export, Convention => C, External_Name => "gnat_find_loops";
end Packed_Arrays;

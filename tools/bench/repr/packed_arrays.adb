--  SPDX-License-Identifier: MIT
package body Packed_Arrays is
   generic
      type Element is range <>;
   package Sized is
      function Get (Indexes : Numbers) return Unsigned_32 with Convention => C;
      procedure Set (Indexes, Values : Numbers) with Convention => C;
   end Sized;

   package body Sized is
      type Elements is array (Unsigned_32 range 0 .. 4095) of Element
        with Pack;
      Table : Elements;

      function Get (Indexes : Numbers) return Unsigned_32 is
         Sum : Unsigned_32 := 0;
      begin
         for Index of Indexes loop
            Sum := Sum + Unsigned_32 (Table (Index));
         end loop;
         return Sum;
      end Get;

      procedure Set (Indexes, Values : Numbers) is
      begin
         for I in Numbers'Range loop
            Table (Indexes (I)) := Element (Values (I));
         end loop;
      end Set;
   end Sized;

   type U1 is range 0 .. 2 ** 1 - 1;
   type U3 is range 0 .. 2 ** 3 - 1;
   type U4 is range 0 .. 2 ** 4 - 1;
   type U12 is range 0 .. 2 ** 12 - 1;
   type U17 is range 0 .. 2 ** 17 - 1;
   type U31 is range 0 .. 2 ** 31 - 1;
   package P1 is new Sized (U1);
   package P3 is new Sized (U3);
   package P4 is new Sized (U4);
   package P12 is new Sized (U12);
   package P17 is new Sized (U17);
   package P31 is new Sized (U31);

   procedure Find (Bits : Integer; Found : out Loops) is
   begin
      Found := (case Bits is
         when 1      => (P1.Get'Access, P1.Set'Access),
         when 3      => (P3.Get'Access, P3.Set'Access),
         when 4      => (P4.Get'Access, P4.Set'Access),
         when 12     => (P12.Get'Access, P12.Set'Access),
         when 17     => (P17.Get'Access, P17.Set'Access),
         when 31     => (P31.Get'Access, P31.Set'Access),
         when others => raise Program_Error);
   end Find;
end Packed_Arrays;

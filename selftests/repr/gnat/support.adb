--  SPDX-License-Identifier: GPL-2.0-only
with Ada.Text_IO; use Ada.Text_IO;
with Interfaces;  use Interfaces;

package body Support is
   type Bytes is array (Positive range <>) of Unsigned_8;

   State : Unsigned_64;

   procedure Seed (Value : Natural) is
   begin
      State := Unsigned_64 (Value);
   end Seed;

   function Next return Wide is
      function Mix (Z : Unsigned_64; By : Natural) return Unsigned_64 is
        (Z xor Shift_Right (Z, By));
      Z : Unsigned_64;
   begin
      State := State + 16#9e37_79b9_7f4a_7c15#;
      Z := Mix (State, 30) * 16#bf58_476d_1ce4_e5b9#;
      Z := Mix (Z, 27) * 16#94d0_49bb_1331_11eb#;
      return Wide (Mix (Z, 31));
   end Next;

   function Draw (First, Last : Wide) return Wide is
     (case Next mod 8 is
         when 0      => First,
         when 1      => Last,
         when others => First + Next mod (Last - First + 1));

   function Hash (Text : String) return Natural is
      Sum : Natural := 0;
   begin
      for C of Text loop
         Sum := (Sum * 131 + Character'Pos (C)) mod 1000003;
      end loop;
      return Sum;
   end Hash;

   procedure Show (Label : String; Number : Wide) is
   begin
      Put_Line (Label & " " & Number'Image);
   end Show;

   procedure Refused (Label : String) is
   begin
      Put_Line (Label & " refused");
   end Refused;

   procedure Clear (Object : System.Address; Length : Natural) is
      View : Bytes (1 .. Length) with Import, Address => Object;
   begin
      View := (others => 0);
   end Clear;

   procedure Dump (Label : String; Object : System.Address; Length : Natural)
   is
      View : Bytes (1 .. Length) with Import, Address => Object;
   begin
      Put (Label);
      for Byte of View loop
         Put (Byte'Image);
      end loop;
      New_Line;
   end Dump;
end Support;

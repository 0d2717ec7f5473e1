--  SPDX-License-Identifier: GPL-2.0-only
--  What the Ada twin draws and prints with; twin.h is the same in C.
with Ada.Unchecked_Conversion;
with System;

package Support is
   type Wide is range -2 ** 127 .. 2 ** 127 - 1;

   procedure Seed (Value : Natural);
   function Draw (First, Last : Wide) return Wide;
   function Hash (Text : String) return Natural;
   function Bits is new Ada.Unchecked_Conversion
     (Long_Float, Long_Long_Integer);

   procedure Show (Label : String; Number : Wide);
   procedure Refused (Label : String);
   procedure Clear (Object : System.Address; Length : Natural);
   procedure Dump (Label : String; Object : System.Address; Length : Natural);
end Support;
